// What an action's reply holds, and what it waits for.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { after, before, describe, test } from "node:test";
import { browsers, eventually, gateway, needs, serve } from "./rig.mjs";

describe("a reply", needs(browsers.any, "Chromium"), () => {
  let agent;
  let site;
  let html;
  let polls = 0;
  const stream = (type) => (response) => {
    response.writeHead(200, { "content-type": type });
    const timer = setInterval(() => response.write("data: tick\n\n"), 50);
    response.on("close", () => clearInterval(timer));
  };
  const routes = {
    "/": (response) => response.setHeader("content-type", "text/html; charset=utf-8").end(html),
    "/next": (response) => setTimeout(() => response.end("<title>Next</title><h1>Arrived</h1>"), 300),
    "/slow": (response) => setTimeout(() => response.end("Loaded late"), 1500),
    "/quick": (response) => setTimeout(() => response.end("Loaded"), 100),
    "/broken": (response) => response.writeHead(500).end('{"error": "disk full"}'),
    "/page-error": (response) =>
      response
        .writeHead(503, { "content-type": "text/html" })
        .end("<!doctype html><style>p { color: red }</style><h1>Down</h1><p>for repairs</p>"),
    "/never": () => {},
    "/poll": (response) => {
      polls++;
      setTimeout(() => response.end(), 400);
    },
    "/events": stream("text/event-stream"),
    "/chunks": stream("application/x-ndjson"),
    "/file": (response) => response.setHeader("content-disposition", "attachment; filename=a.txt").end("abc"),
  };
  before(async () => {
    agent = await gateway();
    site = await serve(({ url }, response) => (routes[url.split("?")[0]] ?? ((none) => none.end()))(response));
    site.server.on("upgrade", ({ headers }, socket) => {
      const key = createHash("sha1").update(`${headers["sec-websocket-key"]}258EAFA5-E914-47DA-95CA-C5AB0DC85B11`);
      socket.write("HTTP/1.1 101 OK\r\nupgrade: websocket\r\nconnection: upgrade\r\n");
      socket.write(`sec-websocket-accept: ${key.digest("base64")}\r\n\r\n`);
      socket.once("data", () => setTimeout(() => socket.end("\x81\x04Pong", "latin1"), 50)).on("error", () => {});
    });
  });
  after(async () => {
    await agent.close();
    site.close();
  });

  const show = (onclick, script = "") => {
    html = `<!doctype html><button id=go>Go</button><p id=out></p><script>go.onclick = async () => { ${onclick} }; ${script}</script>`;
    return agent.call("navigate", { url: site.url });
  };
  const click = () => agent.call("click", { target: "#go" });
  const replyTo = (onclick, script) => show(onclick, script).then(click);
  const load = (path) => `out.textContent = 'Loading'; out.textContent = await (await fetch('${path}')).text();`;

  test("is a snapshot for a new document, and a diff after that", async () => {
    assert.match(
      await show("go.textContent = 'Stop'; out.textContent = 'On'"),
      /^page: http.*\n- button "Go" \[ref=e\d+\]$/,
    );
    assert.match(await click(), /^\+ button "Stop" \[ref=e\d+\]\n\+ text "On"\ngone: e\d+$/);
    assert.equal(await click(), "done; nothing on the page changed");
    assert.match(await replyTo("location = '/next'"), /^page: "Next" http.*\/next\n- heading "Arrived"$/);
    assert.match(await replyTo("history.pushState(0, '', '/routed')"), /^page: http.*\/routed$/);
  });

  test("holds the final state after a 1.5 s fetch", async () => {
    assert.equal(await replyTo(load("/slow")), '+ text "Loaded late"\ncame and went: "Loading"');
  });

  test("does not wait for a document that was written and never closed", async () => {
    assert.doesNotMatch(await replyTo("document.write('<p>Written')"), /loading/);
    const frame = "document.body.appendChild(document.createElement('iframe')).contentDocument.write('<p>Framed')";
    const reply = await replyTo(frame);
    assert.match(reply, /text "Framed"/);
    assert.doesNotMatch(reply, /loading/);
  });

  test("holds what a page loads as it starts", async () => {
    assert.match(await show("", `(async () => { ${load("/slow")} })()`), /- text "Loaded late"/);
  });

  test("holds the final state after a 300 ms debounce, each time", async () => {
    const search = "out.textContent = await (await fetch('/quick')).text() + ' ' + field.value";
    await show(
      "",
      `field = document.body.appendChild(document.createElement('input'));
      field.oninput = () => { clearTimeout(window.timer); timer = setTimeout(async () => { ${search} }, 300); }`,
    );
    for (const value of ["a", "ab", "abc", "abcd"]) {
      assert.match(await agent.call("fill", { target: "input", value }), new RegExp(`text "Loaded ${value}"`));
    }
    assert.match(await agent.call("type", { target: "input", text: "efg" }), /text "Loaded abcdefg"/);
  });

  test("holds the result of frames, transitions and a socket's answer", async () => {
    const frames = "for (let n = 0; n < 3; n++) await new Promise(requestAnimationFrame); out.textContent = 'Drawn'";
    assert.equal(await replyTo(frames), '+ text "Drawn"');
    assert.equal(
      await replyTo("await go.animate({opacity: 0}, 400).finished; out.textContent = 'Faded'"),
      '+ text "Faded"',
    );
    await show(
      "socket.send('ping')",
      "socket = new WebSocket(`ws://` + location.host); socket.onmessage = e => out.textContent = e.data",
    );
    await agent.call("wait", { script: "socket.readyState === 1" });
    assert.equal(await click(), '+ text "Pong"');
  });

  test("reports a message that showed for 300 ms", async () => {
    const toast = "out.textContent = 'Saved'; setTimeout(() => out.textContent = '', 300)";
    assert.equal(await replyTo(toast), 'came and went: "Saved"');
    assert.equal(await click(), 'came and went: "Saved"');
    const byStyle = "out.hidden = false; setTimeout(() => out.hidden = true, 300)";
    assert.equal(await replyTo(byStyle, "out.textContent = 'Copied'; out.hidden = true"), 'came and went: "Copied"');
  });

  test("gives the causes: failed requests with their bodies, exceptions, dialogs, tabs and downloads", async () => {
    assert.match(
      await replyTo("fetch('/broken', {method: 'POST'})"),
      /^request failed: #\d+ POST .*\/broken → 500 .*disk full/,
    );
    assert.match(await replyTo("fetch('/page-error')"), /→ 503 "Down for repairs"$/);
    assert.match(await replyTo("null.save()"), /^uncaught: "TypeError: Cannot read .*" at http.*:1$/);
    assert.match(await replyTo("location = '/file'"), /^downloaded: "a.txt", 3 bytes/);
    assert.match(await replyTo("open('/next')"), /^tab 1 opened: .*\/next/);
    await agent.call("tabs", { action: "close", index: 1 });
    assert.match(
      await replyTo("out.textContent = confirm('Sure?\\n- really')"),
      /^dialog open: confirm "Sure\?\\n- really"/,
    );
    assert.equal(await agent.call("dialog", { accept: true }), '+ text "true"');
  });

  test("says so when it reached its cap", async () => {
    assert.match(await replyTo(load("/never")), /^\+ text "Loading"\nstill under way: GET .*\/never$/);
  });

  // Work that held a reply until its cap would be named in it.
  test("is not held up by polling, clocks, animations or streams", async () => {
    const loops = `setInterval(() => fetch('/poll?at=' + Date.now()), 100); (function draw() { requestAnimationFrame(draw) })();
      (function tick() { setTimeout(tick, 200) })(); (async () => { for (;;) await fetch('/poll?long') })();
      new EventSource('/events'); out.animate({translate: '9px'}, {duration: 500, iterations: Infinity})`;
    await show("out.textContent += 'x'", loops);
    await eventually(() => assert.ok(polls > 8));
    assert.equal(await click(), '+ text "x"');
    assert.doesNotMatch(await click(), /under way/);
    const read =
      "const reader = (await fetch('/chunks')).body.getReader(); out.textContent = 'Open'; for (;;) await reader.read()";
    assert.match(await replyTo(read), /^\+ text "Open"\nstill under way: GET .*\/chunks \(streaming\)$/);
  });

  test("shows what scrolling brings into view, and falls back to a snapshot when a diff would be too long", async () => {
    await show("out.innerHTML = Array.from({length: 2000}, (_, n) => '<p>Line ' + n).join('')");
    const reply = await click();
    assert.ok(reply.length <= 12_000 && reply.includes('- text "Line 0"') && /cursor="\d+"/.test(reply), reply);
    assert.match(await agent.call("scroll", { target: "text=Line 1900" }), /^\+ text "Line 1900"$/m);
  });
});
