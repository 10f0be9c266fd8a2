// Generated from service/extension/src by `make bundles`. NOTICE credits the bundled code.
"use strict";(()=>{var e=globalThis.browser??chrome;async function t(){let{state:r,detail:n}=await e.runtime.sendMessage("status");document.getElementById("status")?.replaceChildren(`Touchline: ${r}`),document.getElementById("detail")?.replaceChildren(n)}t();setInterval(t,500);})();
