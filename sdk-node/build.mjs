// Builds the npm package into dist/: the JavaScript, the addon and both programs. npm runs it as `prepare`.

import { execFileSync, execSync } from "node:child_process";
import {
  copyFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { homedir } from "node:os";
import { basename, delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const dist = join(root, "sdk-node/dist");

/** @returns {Map<string, string>} the files that cargo made, by the names of their targets */
function buildRust() {
  // All of it, so that this shares its artifacts with every other build in the checkout.
  const options = ["--workspace", "--locked", "--message-format=json-render-diagnostics", "--profile"];
  const command = ["build", ...options, process.env.TOUCHLINE_PROFILE ?? "release"];
  const env = { ...process.env, PATH: `${process.env.PATH}${delimiter}${join(homedir(), ".cargo/bin")}` };
  try {
    const output = execFileSync("cargo", command, { cwd: root, env, stdio: ["ignore", "pipe", 2], maxBuffer: 1 << 28 });
    const messages = `${output}`.trim().split("\n");
    const artifacts = messages.map((line) => JSON.parse(line)).filter((message) => message.filenames);
    return new Map(artifacts.map((each) => [each.target.name, each.executable ?? each.filenames[0]]));
  } catch (error) {
    const isMissing = /** @type {NodeJS.ErrnoException} */ (error).code === "ENOENT";
    console.error(isMissing ? "building Touchline needs Rust; install it from https://rustup.rs" : "cargo failed");
    process.exit(1);
  }
}

const built = buildRust();
const tsc = join(root, "node_modules/typescript/bin/tsc");
// npm brings the compiler for an install from git, but not for one from a folder.
if (!existsSync(tsc)) execSync("npm ci --ignore-scripts --include=dev --no-global", { cwd: root, stdio: [0, 2, 2] });

/** @param {string} folder */
function buildInto(folder) {
  execFileSync(process.execPath, [tsc, "-p", "sdk-node", "--outDir", folder], { cwd: root, stdio: [0, 2, 2] });
  mkdirSync(join(folder, "bin"));
  copyFileSync(built.get("touchline_node") ?? "", join(folder, `addon.${process.platform}-${process.arch}.node`));
  const notices = execFileSync(built.get("touchline-generator") ?? "", ["--notices"], { maxBuffer: 1 << 28 });
  writeFileSync(join(folder, "NOTICE-CRATES"), notices);
  for (const name of ["touchline", "touchline-mcp"]) {
    const program = built.get(name) ?? "";
    // On Windows, npm wants the name that package.json gives, and the shell wants the ".exe".
    for (const copy of new Set([name, basename(program)])) copyFileSync(program, join(folder, "bin", copy));
  }
}

/**
 * File by file, so that a program which is using the folder never misses one.
 * @param {string} folder
 * @param {string} successor
 */
function replace(folder, successor) {
  mkdirSync(folder, { recursive: true });
  const entries = readdirSync(successor, { withFileTypes: true });
  for (const name of readdirSync(folder)) {
    if (!entries.some((entry) => entry.name === name)) rmSync(join(folder, name), { recursive: true, force: true });
  }
  for (const entry of entries) {
    if (entry.isDirectory()) replace(join(folder, entry.name), join(successor, entry.name));
    else renameSync(join(successor, entry.name), join(folder, entry.name));
  }
}

const draft = mkdtempSync(`${dist}-`);
try {
  buildInto(draft);
  replace(dist, draft);
} finally {
  rmSync(draft, { recursive: true, force: true });
}
