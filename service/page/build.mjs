// Bundles the page scripts into dist/, which is committed so that cargo needs no Node.
// With --check, it fails instead if dist/ is stale.

import { readFile, writeFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const banner = "// Generated from service/page/src by `make page`. NOTICE credits the bundled code.";

for (const name of ["main", "hook", "serialize"]) {
  const { outputFiles } = await build({
    absWorkingDir: fileURLToPath(new URL(".", import.meta.url)),
    entryPoints: [`src/${name}.ts`],
    bundle: true,
    minify: true,
    format: "iife",
    legalComments: "none",
    banner: { js: banner },
    write: false,
  });
  const [{ text }] = outputFiles;
  const path = new URL(`dist/${name}.js`, import.meta.url);
  if (!process.argv.includes("--check")) {
    await writeFile(path, text);
  } else if ((await readFile(path, "utf8")) !== text) {
    console.error(`service/page/dist/${name}.js is stale: run \`make page\``);
    process.exitCode = 1;
  }
}
