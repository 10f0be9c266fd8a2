// The tool list, and the tools that hard pages do not reach.

import assert from "node:assert/strict";
import { readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { browsers, dataUrl, environment, folder, gateway, needs, serve } from "./rig.mjs";

describe("the tools", needs(browsers.any, "Chromium"), () => {
  const files = folder();
  let agent;
  let site;
  before(async () => {
    agent = await gateway(environment(), ["--files", files]);
    site = await serve(({ url, headers }, response) => {
      if (url === "/login") response.setHeader("set-cookie", "sid=made-up-id; HttpOnly");
      if (url === "/file") response.setHeader("content-disposition", "attachment; filename=a.txt");
      response.setHeader("content-type", "text/html").end(`<p>${url} ${headers.cookie ?? "guest"}`);
    });
  });
  after(async () => {
    await agent.close();
    site.close();
  });
  const show = (html) => agent.call("navigate", { url: dataUrl(html) });
  const refused = (name, args, message) => assert.rejects(agent.call(name, args), { message });

  test("are listed within their budget, each with a description, an annotation and a session", async () => {
    const { tools } = await agent.client.listTools();
    assert.ok(JSON.stringify(tools).length <= 14_000);
    for (const { name, description, annotations, inputSchema } of tools) {
      assert.ok(description && inputSchema.properties.session, name);
      assert.ok(annotations.readOnlyHint || typeof annotations.destructiveHint === "boolean", name);
    }
    const readOnly = tools.filter((tool) => tool.annotations.readOnlyHint).map((tool) => tool.name);
    assert.deepEqual(readOnly, ["list_sessions", "snapshot", "read", "screenshot", "console", "network"]);
  });

  test("refuse bad arguments by name", async () => {
    await refused("snapshot", {}, /^SESSION_GONE: no session is open/);
    await refused(
      "click",
      { selector: "a" },
      /^INVALID_ARGUMENT: click: .*unknown field `selector`, expected one of `target`/,
    );
    await refused("click", { target: "a", button: "back" }, /^INVALID_ARGUMENT: click: button: .*`left`/);
    await refused("click", { x: 1 }, /^INVALID_ARGUMENT: x and y go together/);
    await refused("fill", { target: "a" }, /missing field `value`/);
    await refused("wait", { target: "a", timeout_ms: -1 }, /timeout_ms/);
    await refused("navigate", { url: "javascript:alert(1)" }, /^INVALID_ARGUMENT: .*javascript:/);
    await refused("teleport", {}, /no tool "teleport"/);
  });

  test("batch checks every step first, reports once, and stops at a failure", async () => {
    await show("<input aria-label=Name><button onclick='this.after(this.previousSibling.value)'>Add</button>");
    const [fill, click] = [
      { tool: "fill", target: "label=Name", value: 42 },
      { tool: "click", target: "text=Add" },
    ];
    await refused("batch", { steps: [fill, { tool: "click", targt: "a" }] }, /step 2: .*nothing was run/);
    assert.equal(await agent.evaluate("document.querySelector('input').value"), "");
    const reply = await agent.call("batch", { steps: [fill, click, { tool: "read", target: "input" }] });
    assert.match(reply, /^step 3 \(read\):\n42\n3 steps done\n~ textbox "Name" .*\[value="42"\]\n\+ text "42"$/);
    const steps = [click, { tool: "click", target: "#zzz", timeout_ms: 0 }, click];
    await refused("batch", { steps }, /^NOT_FOUND: step 2 of 3 \(click\), after 1 done: .*\n~ text "4242"$/);
  });

  test("read and wait", async () => {
    await show(`<a href=/x>Link</a><input type=checkbox disabled><pre>- a\n- b</pre><p>${"x".repeat(20_000)}</p>
      <button onclick="setTimeout(() => this.outerHTML = '<b>Ready now</b>', 1200)">Start</button>`);
    assert.equal(await agent.call("read", { target: "a", attribute: "href" }), "/x");
    assert.match(await agent.call("read", { target: "input" }), /state: disabled, unchecked$/);
    assert.equal(await agent.call("read", { target: "pre" }), '"- a\\n- b"');
    const [, cursor] = /cursor="(\d+)"$/.exec(await agent.call("read", { target: "p" }));
    assert.equal((await agent.call("read", { target: "p", cursor })).length, 20_000 - cursor);
    await refused("wait", { text: "Ready", timeout_ms: 100 }, /^TIMEOUT: text\*=Ready: expected visible/);
    const clicked = await agent.call("click", { target: "button" });
    assert.match(clicked + (await agent.call("wait", { text: "Ready" })), /\+ text "Ready now"/);
    await agent.call("wait", { target: "button", state: "detached" });
  });

  test("a screenshot is sized for a model, and its coordinates land", async () => {
    const capabilities = { emulate: { width: 2400, height: 1600 } };
    const url = dataUrl(
      "<button style='position:fixed;left:1800px;top:1200px;width:8px;height:8px;padding:0' onclick='this.remove()'>",
    );
    await agent.call("open_session", { url, capabilities });
    const [size, image] = (await agent.client.callTool({ name: "screenshot", arguments: {} })).content;
    const [width, height] = size.text.split("x").map(Number);
    assert.ok(width <= 1568 && width * height <= 1_152_000 && image.mimeType === "image/jpeg", size.text);
    assert.match(await agent.call("click", { x: (1804 / 2400) * width, y: (1204 / 1600) * height }), /^gone: e1/);
    await agent.call("close_session");
  });

  test("sessions and tabs", async () => {
    await show("First");
    const [, name] = /^session (\w+)/.exec(await agent.call("open_session", { url: dataUrl("Second") }));
    assert.match(
      await agent.call("list_sessions"),
      new RegExp(`^s1 chromium .*First\n${name} chromium .*Second \\(default\\)$`),
    );
    assert.match(await agent.call("snapshot", { session: "s1" }), /First"$/);
    assert.match(
      await agent.call("tabs", { action: "new", url: dataUrl("Third") }),
      /^tab 1 is selected\n.*\n- text "Third"/,
    );
    assert.match(await agent.call("tabs", { action: "select", index: 0 }), /- text "Second"/);
    assert.match(await agent.call("tabs", { action: "close" }), /^0 .*Third \(selected\)$/);
    await refused("close_session", { detach: true }, /^UNSUPPORTED/);
    await agent.call("close_session");
    await refused("snapshot", { session: name }, /^SESSION_GONE: .*open are s1/);
  });

  test("mock, console and network", async () => {
    await agent.call("mock", { url: "/api", status: 201, body: { id: 7 } });
    await agent.call("navigate", { url: site.url });
    const post =
      "fetch('/api', {method: 'POST', headers: {authorization: 'Bearer made-up-token'}, body: 'password=pw'})";
    assert.deepEqual(await agent.evaluate(`(await ${post}).json()`), { id: 7 });
    const [, id] = /#(\d+) POST .*\/api → 201$/.exec(await agent.call("network"));
    const detail = await agent.call("network", { id: Number(id) });
    assert.match(
      detail,
      /> authorization: •••\n[\s\S]*request body: "password=•••"\n[\s\S]*response body: "{\\"id\\":7}"/,
    );
    assert.equal(await agent.call("mock", { url: "/api", remove: true }), "removed 1");

    await agent.evaluate("for (let n = 1; n <= 60; n++) console.info('line', n)");
    const [, before] = /^… 10 earlier: before=(\d+)\nconsole info: "line 11"/.exec(
      await agent.call("console", { find: "line" }),
    );
    assert.match(await agent.call("console", { before: Number(before), limit: 1 }), /"line 10"$/);
  });

  test("save and storage keep files and logins, inside the folder that was allowed", async () => {
    await agent.call("navigate", { url: `${site.url}/login` });
    assert.match(await agent.call("storage"), /"sid"=•••/);
    await agent.call("navigate", { url: `${site.url}/file` });
    for (const [what, start] of Object.entries({ login: "{", pdf: "%PDF", png: "\x89PNG", download: "<p>/file" })) {
      await agent.call("save", { what, path: `out/${what}` });
      assert.ok(readFileSync(join(files, "out", what), "latin1").startsWith(start), what);
    }
    await refused("save", { what: "pdf", path: "out/login" }, /exists/);
    await agent.call("storage", { clear: true });
    assert.match(await agent.call("navigate", { url: site.url }), /guest/);
    assert.match(
      await agent.call("open_session", { url: site.url, capabilities: { login: "out/login" } }),
      /sid=made-up-id/,
    );

    const outside = folder();
    writeFileSync(join(outside, "note"), "");
    symlinkSync(outside, join(files, "link"));
    for (const path of ["../note", join(outside, "note"), "link/note"]) {
      await refused("upload", { paths: [path] }, /^PERMISSION_DENIED/);
    }
  });

  test("fill a form, resize, find a request and measure the page", async () => {
    await agent.call("navigate", { url: `${site.url}/measured` });
    await agent.evaluate("document.body.innerHTML = '<input id=a><input id=b type=checkbox>'");
    assert.match(await agent.call("fill_form", { fields: { "#a": 12, "#b": true } }), /"12"[\s\S]*checked/);
    await refused("fill_form", { fields: { "#a": null } }, /#a takes a string or a boolean/);
    await agent.call("resize_window", { width: 640, height: 480 });
    assert.deepEqual(await agent.evaluate("[innerWidth, innerHeight]"), [640, 480]);
    assert.match(await agent.call("network", { url: "/measured", index: -1 }), /response body: "<p>\/measured/);
    await agent.call("performance", { action: "start", reload: true });
    await agent.evaluate("void performance.mark('ready')");
    assert.match(
      await agent.call("performance", { action: "stop" }),
      /^first byte \d+ ms.*load \d+ ms[\s\S]*mark "ready" at/,
    );
    await agent.call("close_session");
  });

  test("verify a page in a browser of its own, or in a session with its login", async () => {
    const check = {
      url: `${site.url}/account`,
      assertions: ["document.body.innerText.includes('sid=')"],
      timeout_ms: 2000,
    };
    await agent.call("navigate", { url: `${site.url}/login` });
    const alone = await agent.call("verify", check).then(assert.fail, (error) => error.message);
    assert.match(alone, /^TIMEOUT: # FAIL: The assertion failed[\s\S]*it is false/);
    const report = /Report: `(.*)`/.exec(alone)[1];
    assert.ok(report.startsWith(files) && readFileSync(join(report, "screenshot.png")).includes("PNG"));
    const session = /(s\d+) .*\(default\)/.exec(await agent.call("list_sessions"))[1];
    assert.match(await agent.call("verify", { ...check, session }), /^# PASS/);
    await refused("verify", { ...check, url: "ftp://a" }, /^INVALID_ARGUMENT: url starts with http/);
    await agent.call("close_session");
  });
});
