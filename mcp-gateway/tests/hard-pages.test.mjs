// Each folder of hard-pages/ is a page that trips automation, with the steps to take and the right result.
// A case that `needs` a capability must be refused where that is lacking, and then counts as skipped.
// A step with `fails` must be refused for that reason, and "$x" is a ref that a snapshot step remembered.

import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { after, before, describe, test } from "node:test";
import { fileURLToPath } from "node:url";
import { browsers, environment, eventually, gateway, needs, serve } from "./rig.mjs";

const pages = fileURLToPath(new URL("hard-pages", import.meta.url));

// test_browsers.py holds the sessions' own lists to the table in the docs.
const LACKS = { firefox: ["drop", "folders"], webkit: ["drop", "folders", "mouse_buttons", "preload"] };

function toolCall({ do: tool, fails: _, file, ...args }, page, refs) {
  if (args.target?.startsWith("$")) args.target = refs[args.target.slice(1)];
  const aliases = {
    double_click: ["click", { ...args, count: 2 }],
    upload: ["upload", { ...args, paths: [join(page, file ?? "")] }],
    switch_tab: ["tabs", { ...args, action: "select" }],
    script: ["evaluate", args],
  };
  return aliases[tool] ?? [tool, args];
}

function checkSnapshot(snapshot, { contains, lacks, remember }, refs) {
  for (const text of contains) assert.ok(snapshot.includes(text), `${text} is not in:\n${snapshot}`);
  for (const text of lacks) assert.ok(!snapshot.includes(text), `${text} is in:\n${snapshot}`);
  if (!remember) return;
  const lines = snapshot.split("\n").filter((line) => line.includes(remember.line) && line.includes("[ref="));
  assert.equal(lines.length, 1, snapshot);
  refs[remember.as] = /\[ref=(\w+)\]/.exec(lines[0])[1];
}

async function run(agent, platform, page, t) {
  const given = JSON.parse(await readFile(join(page, "case.json"), "utf8"));
  if (!LACKS[platform]?.includes(given.needs)) return play(agent, platform, page, given, t);
  // Without `preload`, what cannot be seen is absent rather than refused.
  if (given.needs !== "preload") await assert.rejects(play(agent, platform, page, given, t), /UNSUPPORTED/);
  t.skip(`${platform} lacks the capability ${given.needs}`);
}

async function play(agent, platform, page, { steps, expect, headers }, t) {
  const site = await serve(async ({ url }, response) => {
    const body = await readFile(join(page, basename(url))).catch(() => undefined);
    const type = url.endsWith(".js") ? "text/javascript" : "text/html";
    response.writeHead(body ? 200 : 404, { "content-type": type, ...(url === "/index.html" && headers) }).end(body);
  });
  t.after(site.close);
  await agent.call("open_session", { platform, url: `${site.url}/index.html` });
  t.after(() => agent.call("close_session"));

  const refs = {};
  for (const step of steps) {
    if (step.do === "snapshot") checkSnapshot(await agent.call("snapshot"), step, refs);
    else if (!step.fails) await agent.call(...toolCall(step, page, refs));
    else await assert.rejects(agent.call(...toolCall(step, page, refs)), { message: new RegExp(`^${step.fails}:`) });
  }
  await eventually(async () => assert.deepEqual(await agent.evaluate(expect.script), expect.equals));
}

// Only the full browser gives a cross-site frame its own process.
for (const [name, platform, browser] of [
  ["the headless shell", "chromium", browsers.shell],
  ["full Chromium", "chromium", browsers.full],
  ["Firefox", "firefox", browsers.firefox],
  ["WebKit", "webkit", browsers.webkit],
]) {
  describe(`hard pages on ${name}`, needs(browser, name), () => {
    let agent;
    before(async () => {
      agent = await gateway(environment(browser));
    });
    after(() => agent.close());
    for (const page of readdirSync(pages)) test(page, (t) => run(agent, platform, join(pages, page), t));
  });
}
