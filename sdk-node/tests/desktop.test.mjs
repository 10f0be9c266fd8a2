// What the SDK has for desktops. An exported test, in tests/test_desktop_sessions.py, covers the rest.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { test } from "node:test";
import { connect, expect, InvalidArgumentError } from "touchline";
import { environment, needs } from "../../mcp-gateway/tests/rig.mjs";

const hasRig = ["openbox", "zenity", "tesseract"].every((name) => !spawnSync(name, ["--version"]).error);
const middle = ({ x, y, width, height }) => [x + width / 2, y + height / 2];

test("a desktop is listed, captured and clicked in each space", needs(hasRig, "an X11 desktop"), async (t) => {
  Object.assign(process.env, environment(), { TOUCHLINE_URL: "" });
  const client = await connect();
  t.after(() => client.close());
  const args = ["--text-info", "--title=Terms", "--checkbox=Understood"];
  const desktop = await client.desktop({ app: "zenity", args, privateDisplay: true, screenSize: [1000, 800] });
  const [[display], [app]] = [await desktop.displays(), await desktop.apps()];
  assert.deepEqual([display.bounds.width, app.name], [1000, "zenity"]);
  const window = await desktop.moveWindow({ title: "Terms", position: [100, 50] });

  const shot = await desktop.capture({ window, ocr: true });
  const [x, y] = middle(shot.texts.find(({ text }) => text.includes("Understood")).bounds);
  const box = desktop.getByRole("checkbox");
  await desktop.mouseOn(shot).click(x - 100, y - 50);
  await expect(box).toBeChecked();
  await desktop.mouseIn(window.id).click(x - 100, y - 50);
  await expect(box).not.toBeChecked();
  await desktop.mouse.click(...middle((await desktop.findText("understood")).matches[0].bounds));
  await expect(box).toBeChecked();

  await assert.rejects(desktop.mouseIn().click(5000, 0), InvalidArgumentError);
  await assert.rejects(desktop.capture({ windowId: window.id }), /windowId/);
  await desktop.closeWindow({ window });
  assert.deepEqual(await desktop.windows({ app: "zenity" }), []);
});
