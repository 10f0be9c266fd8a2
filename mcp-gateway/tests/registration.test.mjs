// `setup` and `uninstall`, on configurations in a home folder of the test's own.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import {
  chmodSync,
  existsSync,
  lstatSync,
  readFileSync,
  realpathSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { folder, program } from "./rig.mjs";

const command = realpathSync(program("touchline-mcp"));
const run = (HOME, ...args) => spawnSync(command, args, { env: { HOME }, encoding: "utf8" });
const read = (file) => JSON.parse(readFileSync(file, "utf8"));

test("setup and uninstall keep all else in the file, its link and its mode", () => {
  const home = folder();
  const [file, real] = [join(home, ".claude.json"), join(home, "kept-elsewhere.json")];
  const before =
    '{\n  "z": 12345678901234567890123.10,\n  "mcpServers": {\n    "other": {\n      "command": "é", "n": 1.10\n    }\n  },\n  "a": [1,  2]\n}\n';
  writeFileSync(real, before);
  chmodSync(real, 0o640);
  symlinkSync(real, file);
  assert.match(run(home, "setup", "--", "--headed").stdout, /^Registered/);
  assert.deepEqual(read(file).mcpServers, {
    other: { command: "é", n: 1.1 },
    touchline: { command, args: ["--headed"] },
  });
  assert.match(run(home, "setup").stdout, /already registered/);
  assert.match(run(home, "uninstall").stdout, /^Removed[\s\S]*not registered with Claude Desktop/);
  assert.equal(readFileSync(file, "utf8"), before);
  assert.ok(lstatSync(file).isSymbolicLink() && (statSync(file).mode & 0o777) === 0o640);
});

test("Claude Desktop's file is made where there is none", () => {
  const home = folder();
  const file = /in (.*)\. Restart Claude Desktop/.exec(run(home, "setup", "desktop").stdout)[1];
  assert.ok(file.endsWith("Claude/claude_desktop_config.json") && !existsSync(join(home, ".claude.json")));
  assert.deepEqual(read(file), { mcpServers: { touchline: { command, args: [] } } });
});

test("a link to a file that is not there yet stays a link", () => {
  const home = folder();
  symlinkSync("dotfiles/claude.json", join(home, ".claude.json"));
  run(home, "setup");
  assert.equal(read(join(home, "dotfiles/claude.json")).mcpServers.touchline.command, command);
});

test("a file loads however it was saved, and keeps the entry's own settings", () => {
  const text = '{\r\n"mcpServers": {"touchline": {"command": "old/touchline-mcp", "env": {"TOUCHLINE_URL": "é"}}}}';
  for (const bytes of [Buffer.from(`\ufeff${text}`), Buffer.from(`\ufeff${text}`, "utf16le")]) {
    const home = folder();
    writeFileSync(join(home, ".claude.json"), bytes);
    run(home, "setup");
    assert.deepEqual(read(join(home, ".claude.json")).mcpServers.touchline, { command, env: { TOUCHLINE_URL: "é" } });
  }
});

test("a file that cannot be read, or an option that is none, changes nothing", () => {
  for (const [text, args, cause] of [
    ['{"mcpServers": {', [], /left as it is.*line 1/],
    ['{"mcpServers": []}', [], /mcpServers is not an object/],
    ['{"mcpServers": {"touchline": {"url": "http://127.0.0.1:1"}}}', [], /run uninstall first/],
    ['{"mcpServers": {"touchline": {"command": "npx", "args": ["-y"]}}}', [], /does not start this program/],
    ["{}", ["--", "--heded"], /--heded/],
  ]) {
    const home = folder();
    writeFileSync(join(home, ".claude.json"), text);
    const { status, stderr } = run(home, "setup", ...args);
    assert.deepEqual([status, readFileSync(join(home, ".claude.json"), "utf8")], [1, text]);
    assert.match(stderr, cause);
  }
});
