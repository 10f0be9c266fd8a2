// The same as worker.py, for Node.

import assert from "node:assert/strict";
import { createInterface } from "node:readline";

const [product, site, zip] = process.argv.slice(2);
const FIELDS = ["First name", "Last name", "Street", "Town", "Postcode", "Country", "Phone", "Note"];
const BOXES = ["Gift wrap", "Express", "Insurance", "Signature"];

/** @typedef {import("touchline").Page} Page */

/**
 * Playwright's pages have the same methods, as far as they are used here.
 * @returns {Promise<{
 *   newPage(isTraced: boolean): Promise<Page>, saveTrace(page: Page): Promise<void>,
 *   expect: typeof import("touchline").expect, wholeSnapshot(page: Page): Promise<string>, close(): Promise<void> }>}
 */
async function start() {
  if (product === "Touchline") {
    const { connect, expect } = await import("touchline");
    const client = await connect();
    const wholeSnapshot = async (/** @type {Page} */ page) => (await page.snapshot({ maxChars: 0 })).text;
    const newPage = (/** @type {boolean} */ isTraced) => client.browser(isTraced ? { trace: "full" } : {});
    return { newPage, saveTrace: (page) => page.saveTrace(zip), expect, wholeSnapshot, close: () => client.close() };
  }
  const peer = "playwright/test";
  const { chromium, expect } = await import(peer);
  const browser = await chromium.launch({ executablePath: process.env.TOUCHLINE_CHROMIUM });
  const wholeSnapshot = (/** @type {any} */ page) => page.locator("body").ariaSnapshot();
  const newPage = async (/** @type {boolean} */ isTraced) => {
    const page = await browser.newPage();
    if (isTraced) await page.context().tracing.start({ screenshots: true, snapshots: true, sources: true });
    return page;
  };
  const saveTrace = (/** @type {any} */ page) => page.context().tracing.stop({ path: zip });
  return { newPage, saveTrace, expect, wholeSnapshot, close: () => browser.close() };
}

const { newPage, saveTrace, expect, wholeSnapshot, close } = await start();

/** @type {<T>(path: string, use: (page: Page) => Promise<T>, isTraced?: boolean) => Promise<T>} */
const opened = async (path, use, isTraced = false) => {
  const page = await newPage(isTraced);
  await page.goto(`${site}/${path}`);
  const result = await use(page);
  if (isTraced) await saveTrace(page);
  await page.close();
  return result;
};

/** @type {(times: number, step: (index: number) => Promise<unknown>) => Promise<number>} */
const timed = async (times, step) => {
  const began = performance.now();
  for (let index = 0; index < times; index++) await step(index);
  return (performance.now() - began) / times;
};

const order = async (/** @type {Page} */ page) => {
  for (const field of FIELDS) await page.getByLabel(field).fill(field.toUpperCase());
  for (const box of BOXES) await page.getByLabel(box).check();
  for (const name of [...Array(4).fill("Add parcel"), "Send"]) await page.getByRole("button", { name }).click();
  await expect(page.locator("#parcels")).toHaveText("4 parcels");
  const sent = [...FIELDS.map((field) => field.toUpperCase()), ...BOXES.map(() => "on")];
  await expect(page.getByRole("status")).toHaveText(sent.join());
};

/** @type {Record<string, (times: number) => Promise<number>>} */
const tasks = {
  test: (times) => timed(times, () => opened("form.html", order)),
  traced: (times) => timed(times, () => opened("form.html", order, true)),
  click: (times) =>
    opened("form.html", async (page) => {
      const took = await timed(times, () => page.locator("#more").click());
      await expect(page.locator("#parcels")).toHaveText(`${times} parcels`);
      return took;
    }),
  fill: (times) =>
    opened("form.html", async (page) => {
      const took = await timed(times, (index) => page.locator("[name=note]").fill(`Note ${index + 1}`));
      const notes = Array.from({ length: times }, (_, index) => `Note ${index + 1}`);
      assert.deepEqual(await page.evaluate("notes"), notes, "the page missed a value");
      return took;
    }),
  snapshot: (times) =>
    opened("large.html", async (page) => {
      let text = "";
      const took = await timed(times, async () => {
        text = await wholeSnapshot(page);
      });
      assert.ok(text.split('button "Order"').length === 2001 && text.includes("End of the list"), "it is incomplete");
      return took;
    }),
};

for await (const line of createInterface({ input: process.stdin })) {
  const [task, count] = JSON.parse(line);
  console.log(await tasks[task](count));
}
await close();
