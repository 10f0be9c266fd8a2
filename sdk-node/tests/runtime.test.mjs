// The SDK among Node's module systems, signals, workers and event loop.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { getEventListeners, once } from "node:events";
import { createRequire } from "node:module";
import { after, before, describe, test } from "node:test";
import { promisify } from "node:util";
import { Worker } from "node:worker_threads";
import * as touchline from "touchline";
import { browsers, dataUrl, environment, needs } from "../../mcp-gateway/tests/rig.mjs";

const WAITING = "(console.log('waiting'), window.released)";
const node = (source) =>
  promisify(execFile)(process.execPath, ["-e", source], { cwd: import.meta.dirname, timeout: 60_000 });

test("import and require give the same classes", () => {
  const required = createRequire(import.meta.url)("touchline");
  const { default: _, __esModule, "module.exports": __, ...imported } = touchline;
  assert.deepEqual(imported, { ...required });
  assert.ok(new touchline.NotFoundError("") instanceof required.TouchlineError);
});

describe("with a browser", needs(browsers.any, "Chromium"), () => {
  let client;
  before(async () => {
    Object.assign(process.env, environment(), { TOUCHLINE_URL: "" });
    client = await touchline.connect();
  });
  after(() => client.close());

  test("the event loop runs during a wait", async () => {
    const page = await client.browser();
    const events = await page.events("console");
    const waiter = page.waitForFunction(WAITING, { timeout: 0 });
    for await (const _ of events) break;
    await page.evaluate("released = true");
    await waiter;
    assert.deepEqual(await events.next(), { done: true, value: undefined });
  });

  test("an aborted action rejects with the reason, and is not carried out later", async () => {
    const page = await client.browser();
    await page.goto(dataUrl("<button id=b disabled onclick='this.textContent++'>0</button>"));
    const button = page.locator("#b");
    await assert.rejects(button.click({ timeout: 0, signal: AbortSignal.timeout(200) }), { name: "TimeoutError" });
    // Input takes turns, so this one runs once the other is over.
    await page.keyboard.press("Shift");
    await page.evaluate("b.disabled = false");
    await assert.rejects(button.click({ signal: AbortSignal.abort("early") }), (reason) => reason === "early");
    const { signal } = new AbortController();
    await button.click({ signal });
    assert.equal(await button.text(), "1");
    assert.deepEqual(getEventListeners(signal, "abort"), []);
  });

  test("a signal ends a stream", async () => {
    const controller = new AbortController();
    const next = (await (await client.browser()).events([], { signal: controller.signal })).next();
    controller.abort();
    await assert.rejects(next, { name: "AbortError" });
  });

  test("functions run in the page, with arguments that JSON can carry", async () => {
    const page = await client.browser();
    await page.goto(dataUrl("<p>2</p>"));
    assert.equal(await page.locator("p").evaluate((p, { times }) => p.textContent * times, { times: 21 }), 42);
    await page.waitForFunction(() => document.readyState === "complete");
    await assert.rejects(
      page.waitForFunction(() => false, { timeout: 20 }),
      touchline.ExpectationError,
    );
    await assert.rejects(
      page.evaluate((set) => set, new Set([1])),
      { name: "TypeError", message: /argument/ },
    );
  });

  test("RPCs of each kind are reached through the stubs", async () => {
    assert.equal((await client.api.session.getServiceInfo()).version, touchline.version);
    const page = await client.browser();
    const { session } = await page.api.session.getSession();
    assert.ok(session.createTime instanceof Date && session.lifetime >= 1000);
    await page.goto(dataUrl("<input type=file id=f>"));
    const pieces = [0, 255, 10].map((byte) => ({ name: "a.bin", chunk: Uint8Array.of(1, byte).subarray(1) }));
    const { fileId } = await page.api.element.stageFile(pieces);
    await page.api.element.upload({ locator: page.locator("#f").query, fileIds: [fileId] });
    assert.deepEqual(
      await page.evaluate("f.files[0].arrayBuffer().then((bytes) => new Uint8Array(bytes))"),
      [0, 255, 10],
    );
    const chunks = [];
    for await (const { chunk } of await page.api.page.printPdf()) chunks.push(chunk);
    assert.match(`${Buffer.concat(chunks)}`, /^%PDF/);
    await assert.rejects(page.api.gesture.click({ position: { pont: {} } }), {
      name: "TypeError",
      message: /position\.pont/,
    });
    await assert.rejects(page.api.page.navigate({ url: "a", history: "back" }), /url and history cannot both/);
    await assert.rejects(page.locator("#f").setInputFiles("absent.txt"), { code: "ENOENT" });
  });

  test("an error's stack shows the line that made the call", async () => {
    const page = await client.browser();
    async function theCaller() {
      await touchline.expect(page).toHaveTitle("never", { timeout: 10 });
    }
    await assert.rejects(theCaller, { stack: /^ExpectationError: [\s\S]*theCaller/ });
  });

  test("a process exits with a client, a page, a stream and an aborted wait left over", async () => {
    const { stdout } = await node(`require("touchline").connect().then(async (client) => {
      const page = await client.browser();
      await page.events();
      await page.waitForFunction("false", { timeout: 0, signal: AbortSignal.timeout(50) }).catch(() => {});
      console.log(await page.evaluate("'done'"));
    })`);
    assert.equal(stdout, "done\n");
  });

  test("a worker has its own environment, and can be ended in mid-call", async () => {
    const source = `const { parentPort } = require("node:worker_threads");
      require(${JSON.stringify(createRequire(import.meta.url).resolve("touchline"))}).connect().then(async (client) => {
        const page = await client.browser();
        page.evaluate("new Promise((done) => setTimeout(done, 100))").catch(() => {});
        parentPort.postMessage("open");
      }).catch((error) => parentPort.postMessage(error.message))`;
    const say = async (env) => {
      const worker = new Worker(source, { eval: true, env: { ...process.env, ...env } });
      const [said] = await once(worker, "message");
      await worker.terminate();
      return said;
    };
    assert.equal(await say({}), "open");
    assert.match(await say({ TOUCHLINE_CHROMIUM: "/no/such/browser" }), /no\/such\/browser/);
  });
});
