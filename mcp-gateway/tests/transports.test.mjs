// stdio and Streamable HTTP, and the gateway's life beside the service's.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { createInterface } from "node:readline";
import { describe, test } from "node:test";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { browsers, connect, dataUrl, environment, eventually, gateway, needs, program } from "./rig.mjs";

const token = "made-up-token";
const url = dataUrl("<button onclick='this.textContent++'>0</button>");

/** Starts a program, and gives the URL that it announces. */
async function start(t, name, args, env, output) {
  const child = spawn(program(name), args, { env: { ...env, TOUCHLINE_TOKEN: token } });
  t.after(async () => {
    child.kill();
    await once(child, "exit");
  });
  const [line] = await once(createInterface(child[output]), "line");
  return /http\S+/.exec(line)[0];
}

const overHttp = (address) =>
  connect(
    new StreamableHTTPClientTransport(new URL(address), {
      requestInit: { headers: { authorization: `Bearer ${token}` } },
    }),
  );

function childrenOf(parent) {
  const rows = String(execFileSync("ps", ["-A", "-o", "pid=,ppid="]))
    .trim()
    .split("\n");
  return rows.map((row) => row.trim().split(/ +/).map(Number)).flatMap(([id, ppid]) => (ppid === parent ? [id] : []));
}

describe("the gateway", needs(browsers.any, "Chromium"), () => {
  test("writes nothing but protocol to stdout, and leaves nothing when its input ends", async () => {
    const env = { ...environment(), TOUCHLINE_VERBOSE: "1" };
    const child = spawn(program("touchline-mcp"), { env, stdio: ["pipe", "pipe", "ignore"] });
    const send = (message) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
    send({
      id: 1,
      method: "initialize",
      params: { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "raw", version: "1" } },
    });
    send({ method: "notifications/initialized" });
    send({
      id: 2,
      method: "tools/call",
      params: { name: "navigate", arguments: { url: dataUrl("<script>console.log(1)</script>") } },
    });
    const [ids, exited] = [[], once(child, "exit")];
    for await (const line of createInterface(child.stdout)) {
      if (ids.push(JSON.parse(line).id) === 2) child.stdin.end();
    }
    assert.deepEqual([ids, await exited, readdirSync(env.TMPDIR)], [[1, 2], [0, null], []]);
  });

  test("leaves nothing when it is killed", async () => {
    const env = environment();
    const agent = await gateway(env);
    await agent.call("navigate", { url });
    process.kill(agent.transport.pid, "SIGKILL");
    await eventually(() => assert.deepEqual(readdirSync(env.TMPDIR), []));
  });

  test("starts another service when its own has died", async (t) => {
    const agent = await gateway();
    t.after(agent.close);
    await agent.call("navigate", { url });
    process.kill(childrenOf(agent.transport.pid)[0], "SIGKILL");
    await assert.rejects(agent.call("snapshot"), { message: /^UNAVAILABLE/ });
    await eventually(() => assert.deepEqual(childrenOf(agent.transport.pid), []));
    assert.match(await agent.call("navigate", { url }), /^note: s1 had gone .* s2\n.*\n- button "0"/);
  });

  test("passes a cancellation on, so that the session is free again", async (t) => {
    const agent = await gateway();
    t.after(agent.close);
    await agent.call("navigate", { url });
    const endless = { name: "click", arguments: { target: "#none", timeout_ms: 600_000 } };
    await assert.rejects(agent.client.callTool(endless, undefined, { timeout: 300 }));
    assert.match(await agent.call("click", { target: "button" }), /button "1"/);
  });

  test("over HTTP needs the token and refuses foreign pages, local files and programs", async (t) => {
    const args = ["--http", "127.0.0.1:0", "--allow-origin", "https://console.test"];
    const address = await start(t, "touchline-mcp", args, environment(), "stderr");
    const params = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "raw", version: "1" } };
    const status = async (headers) => {
      const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "initialize", params });
      const accept = "application/json, text/event-stream";
      return (
        await fetch(address, {
          method: "POST",
          body,
          headers: { accept, "content-type": "application/json", ...headers },
        })
      ).status;
    };
    const authorization = `Bearer ${token}`;
    assert.equal(await status({}), 401);
    assert.equal(await status({ authorization: "Bearer wrong" }), 401);
    assert.equal(await status({ authorization, origin: "http://localhost:3000" }), 403);
    assert.equal(await status({ authorization, origin: "https://console.test" }), 200);

    const agent = await overHttp(address);
    await agent.call("navigate", { url });
    for (const [name, args] of [
      ["upload", { paths: ["note"] }],
      ["navigate", { url: import.meta.url }],
      ["open_session", { app: "true" }],
    ]) {
      await assert.rejects(agent.call(name, args), { message: /^PERMISSION_DENIED/ });
    }
    await agent.close();
  });

  test("gives each HTTP connection its own sessions on a shared service, and closes them with it", async (t) => {
    const env = environment();
    const service = await start(t, "touchline", ["serve", "--listen", "127.0.0.1:0"], env, "stdout");
    const address = await start(
      t,
      "touchline-mcp",
      ["--http", "127.0.0.1:0"],
      { ...env, TOUCHLINE_URL: service },
      "stderr",
    );
    const [first, second] = [await overHttp(address), await overHttp(address)];
    await first.call("navigate", { url });
    await assert.rejects(second.call("snapshot", { session: "s1" }), { message: /^SESSION_GONE/ });
    await second.call("navigate", { url });
    assert.match(await first.call("click", { target: "e1" }), /button "1"/);
    assert.match(await second.call("snapshot"), /button "0"/);

    const list = () =>
      execFileSync(program("touchline"), ["sessions", "--url", service], { env: { TOUCHLINE_TOKEN: token } });
    const open = () => String(list()).match(/chromium/g).length;
    assert.equal(open(), 2);
    await first.transport.terminateSession();
    await eventually(() => assert.equal(open(), 1));
    await Promise.all([first.close(), second.close()]);
  });
});
