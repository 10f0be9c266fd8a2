// For the page's own world under classic WebDriver, after `polled.ts`.

import "./hook.ts";
import { watchChoosers } from "./choosers.ts";
import { apply, wrap } from "./spying.ts";
import { witness } from "./witness.ts";

witness();
watchChoosers(() => true);

/** WebDriver tells only a dialog's message, so the rest rides on that, in characters that are not drawn. */
function invisible(text: string): string {
  const bytes = [...new TextEncoder().encode(text)];
  return `\u2063${bytes.map((byte) => String.fromCharCode(0xfe00 + (byte >> 4), 0xfe00 + (byte & 15))).join("")}`;
}

for (const kind of ["alert", "confirm", "prompt"]) {
  wrap(window, kind, "value", (native, self, [message = "", offered = ""]) =>
    apply(native, self, [`${message}${invisible(`${kind}:${kind === "prompt" ? offered : ""}`)}`, offered]),
  );
}
