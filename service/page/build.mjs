// Bundles the page scripts into dist/, which is committed so that cargo needs no Node.
// With --check, it fails instead if dist/ is stale.

import { readFile, writeFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const banner = "// Generated from service/page/src by `make page`. NOTICE credits the bundled code.";

// See src/aliases.ts.
/** @type {string[]} */
const aliased = JSON.parse(await readFile(new URL("src/aliases.json", import.meta.url), "utf8"));
const renaming = {
  mangleProps: new RegExp(`^(${aliased.join("|")})$`),
  mangleCache: Object.fromEntries(aliased.map((name) => [name, `$${name}`])),
};

// The static fields of one class keep ivya's whole selector engine in the bundle, and every document would pay to parse it.
/** @type {import("esbuild").Plugin} */
const withoutIvyasEngine = {
  name: "without-ivyas-engine",
  setup: (bundler) =>
    bundler.onLoad({ filter: /ivya.dist.src-/ }, async ({ path }) => ({
      contents: (await readFile(path, "utf8"))
        .replace(/^_defineProperty\(Ivya,[^;]*;/gm, "")
        .replaceAll("Ivya.options.browser", '"chromium"'),
    })),
};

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
    plugins: [withoutIvyasEngine],
    ...(name === "main" && renaming),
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
