// Bundles the TypeScript that the service embeds. The bundles are committed, so that cargo needs no Node.
// With --check, a stale one is an error and nothing is written.

import { readFile, writeFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

// The static fields of one class keep ivya's whole selector engine in a bundle, and every document would pay to parse it.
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

/** @type {string[]} */
const aliased = JSON.parse(await readFile(new URL("page/src/aliases.json", import.meta.url), "utf8"));

/** For a bundle that holds the page script; see its aliases.ts. */
export const renaming = {
  mangleProps: new RegExp(`^(${aliased.join("|")})$`),
  mangleCache: Object.fromEntries(aliased.map((name) => [name, `$${name}`])),
};

/**
 * From `src/NAME.ts` to `dist/NAME.js`.
 * @param {"page" | "dashboard" | "extension"} part
 * @param {string} name
 * @param {import("esbuild").BuildOptions & { opening?: string }} options `opening` is code that goes before all else.
 */
export async function bundle(part, name, { opening, ...options }) {
  const notice = `// Generated from service/${part}/src by \`make bundles\`. NOTICE credits the bundled code.`;
  const { outputFiles } = await build({
    absWorkingDir: fileURLToPath(new URL(part, import.meta.url)),
    entryPoints: [`src/${name}.ts`],
    bundle: true,
    minify: true,
    legalComments: "none",
    banner: { js: opening ? `${notice}\n${opening}` : notice },
    plugins: [withoutIvyasEngine],
    ...options,
    write: false,
  });
  const [{ text }] = outputFiles;
  const path = new URL(`${part}/dist/${name}.js`, import.meta.url);
  if (!process.argv.includes("--check")) {
    await writeFile(path, text);
  } else if ((await readFile(path, "utf8")) !== text) {
    console.error(`service/${part}/dist/${name}.js is stale: run \`make bundles\``);
    process.exitCode = 1;
  }
}
