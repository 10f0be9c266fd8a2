// Bundles the page scripts.

import { readFile } from "node:fs/promises";
import { bundle } from "../bundle.mjs";

// See src/aliases.ts.
/** @type {string[]} */
const aliased = JSON.parse(await readFile(new URL("src/aliases.json", import.meta.url), "utf8"));
const renaming = {
  mangleProps: new RegExp(`^(${aliased.join("|")})$`),
  mangleCache: Object.fromEntries(aliased.map((name) => [name, `$${name}`])),
};

for (const name of ["main", "hook", "serialize"]) {
  await bundle("page", name, { format: "iife", ...(name === "main" && renaming) });
}
