// Bundles the extension's scripts.

import { bundle, renaming } from "../bundle.mjs";

// A tab that was open before the session is given the scripts, whether or not it has them from an earlier one.
const once = {
  opening: 'if (!globalThis[Symbol.for("touchline")]) { globalThis[Symbol.for("touchline")] = true;',
  footer: { js: "}" },
};

await bundle("extension", "content", { format: "iife", ...renaming, ...once });
await bundle("extension", "page", { format: "iife", ...once });
for (const name of ["background", "popup"]) await bundle("extension", name, { format: "iife" });
