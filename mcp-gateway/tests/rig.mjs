// A gateway with a real browser behind it, the official MCP client in front, and web pages on loopback.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const root = fileURLToPath(new URL("../..", import.meta.url));
export const program = (name) => join(process.env.TOUCHLINE_BIN ?? join(root, "target/debug"), name);

const PATH = `${process.env.PATH}:${join(root, ".tools/bin")}`;
const scratch = mkdtempSync("/tmp/mcp-");
process.once("exit", () => rmSync(scratch, { recursive: true, force: true }));

/** A folder that goes when the test run ends. */
export const folder = () => mkdtempSync(`${scratch}/`);

function installedBrowsers() {
  let report;
  try {
    report = execFileSync(program("touchline"), ["doctor"], {
      env: { ...process.env, PATH, TOUCHLINE_DATA_DIR: folder(), TOUCHLINE_URL: "", APPIUM_URL: "127.0.0.1:0" },
    });
  } catch (error) {
    report = error.stdout;
  }
  const [any, full] = [/starts from (.*)/, /ok +full browser: (.*)/].map((line) => line.exec(report)?.[1]);
  const [firefox, webkit] = [/ok +firefox: (.*)/, /ok +webkit: (.*)/].map((line) => line.exec(report)?.[1]);
  return { any, full, firefox, webkit, shell: any === full ? undefined : any };
}

export const browsers = installedBrowsers();

/** Test options that skip aloud when a rig is missing. In CI that is a failure. */
export function needs(rig, name) {
  assert.ok(rig || process.env.CI !== "true", `${name} is not installed`);
  if (!rig) console.error(`SKIPPED: ${name} is not installed`);
  return { skip: !rig && `${name} is not installed` };
}

export function environment(browser = browsers.any) {
  return {
    PATH,
    HOME: folder(),
    TMPDIR: folder(),
    TOUCHLINE_DATA_DIR: folder(),
    TOUCHLINE_CHROMIUM: join(root, "scripts/loopback-browser"),
    TOUCHLINE_GECKODRIVER: join(root, "scripts/loopback/geckodriver"),
    TOUCHLINE_WEBKITWEBDRIVER: join(root, "scripts/loopback/WebKitWebDriver"),
    TOUCHLINE_PROXY: "http://127.0.0.1:1",
    TOUCHLINE_GRACE_SECONDS: "0",
    TEST_BROWSER: browser,
  };
}

/** `call` gives a reply's text, and throws an error's. */
export async function connect(transport) {
  const client = new Client({ name: "tests", version: "1" });
  await client.connect(transport);
  const call = async (name, args = {}) => {
    const { content, isError } = await client.callTool({ name, arguments: args });
    if (isError) throw new Error(content[0].text);
    return content[0].text;
  };
  const evaluate = async (script) => JSON.parse((await call("evaluate", { script })).split("\n")[0]);
  return { client, transport, call, evaluate, close: () => client.close() };
}

export function gateway(env = environment(), args = []) {
  return connect(new StdioClientTransport({ command: program("touchline-mcp"), args, env }));
}

export async function serve(handler) {
  const server = createServer(handler);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => {
    server.close();
    server.closeAllConnections();
  };
  return { server, url: `http://127.0.0.1:${server.address().port}`, close };
}

export const dataUrl = (html) => `data:text/html;charset=utf-8,${encodeURIComponent(html)}`;

export async function eventually(check) {
  for (const deadline = Date.now() + 20_000; ; await pause(25)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}
