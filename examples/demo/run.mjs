// Drives the app beside this file through touchline-mcp, as an agent would, and prints each reply.

import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const page = await readFile(new URL("index.html", import.meta.url));
const app = createServer((request, response) => {
  const seed = new URL(request.url ?? "", "http://app").searchParams.get("seed");
  if (seed === null) response.setHeader("content-type", "text/html").end(page);
  else if (seed === "mandrake") response.writeHead(409).end('{"error":"mandrake is out of stock"}');
  else setTimeout(() => response.end("{}"), 600);
});
await once(app.listen(0, "127.0.0.1"), "listening");
const { port } = /** @type {import("node:net").AddressInfo} */ (app.address());

const client = new Client({ name: "demo", version: "1" });
const command = join(process.env.TOUCHLINE_BIN ?? "", "touchline-mcp");
await client.connect(new StdioClientTransport({ command, env: /** @type {Record<string, string>} */ (process.env) }));

/**
 * @param {string} point what the step shows
 * @param {string} name
 * @param {Record<string, unknown>} args
 * @param {boolean} refused whether the call is meant to fail
 */
async function step(point, name, args, refused = false) {
  const started = performance.now();
  const { content, isError } = await client.callTool({ name, arguments: args });
  const [reply] = /** @type {{ text: string }[]} */ (content);
  console.log(`\n# ${point}\n> ${name} ${JSON.stringify(args)}  (${Math.round(performance.now() - started)} ms)`);
  console.log(reply?.text);
  if (Boolean(isError) !== refused) throw new Error(`the demo did not expect that reply to ${name}`);
}

try {
  await step("A new page is a snapshot", "navigate", { url: `127.0.0.1:${port}` });
  await step("An action answers with what changed", "select", { target: "label=Packets", value: "2" });
  await step("It waits for the request that it started", "fill", { target: "e1", value: "basil", submit: true });
  await step("It says why nothing was added", "fill", { target: "e1", value: "mandrake", submit: true });
  await step("It never reports a click that could not land", "click", { target: "text=Send order" }, true);
  await step("Several steps take one call, and a 300 ms message is not missed", "batch", {
    steps: [
      { tool: "check", target: "label=I accept the terms" },
      { tool: "click", target: 'role=button[name="Send order"]' },
    ],
  });
} finally {
  await client.close();
  app.close();
}
