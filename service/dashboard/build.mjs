// Generates the gRPC-Web client from the proto, and bundles the dashboard.

import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { bundle } from "../bundle.mjs";

const plugin = {
  local: [process.execPath, "node_modules/@bufbuild/protoc-gen-es/bin/protoc-gen-es"],
  out: "service/dashboard/generated",
  opt: ["target=ts"],
};
const template = JSON.stringify({ version: "v2", clean: true, plugins: [plugin] });
const cwd = fileURLToPath(new URL("../..", import.meta.url));
execFileSync(process.execPath, ["node_modules/@bufbuild/buf/bin/buf", "generate", "--template", template], {
  cwd,
  stdio: "inherit",
});

await bundle("dashboard", "main", { format: "esm", target: "es2022", external: ["/inspector.js"] });

// See src/replay/realm.ts.
const pageSources = new URL("../page/src/", import.meta.url);
const pageScript = readdirSync(pageSources).map((name) => readFileSync(new URL(name, pageSources), "utf8"));
const classes = pageScript.join("").match(/(?<=instanceof )(\w*Element|Text|ShadowRoot)\b/g) ?? [];
const globals = ["document", "getComputedStyle", "innerWidth", "innerHeight", ...classes];
const define = Object.fromEntries(globals.map((name) => [name, `realm.${name}`]));
await bundle("dashboard", "inspector", { format: "esm", target: "es2022", define, inject: ["src/replay/realm.ts"] });
