// Bundles the page scripts.

import { bundle, renaming } from "../bundle.mjs";

for (const name of ["main", "portable", "polled"]) await bundle("page", name, { format: "iife", ...renaming });
for (const name of ["hook", "portable-hook", "guest", "serialize", "answer", "glance"])
  await bundle("page", name, { format: "iife" });
