// The same as worker.py, for Node.

import assert from "node:assert/strict";
import { createInterface } from "node:readline";

const [product, site] = process.argv.slice(2);
const FIELDS = ["First name", "Last name", "Street", "Town", "Postcode", "Country", "Phone", "Note"];
const BOXES = ["Gift wrap", "Express", "Insurance", "Signature"];

/** @typedef {import("touchline").Page} Page */

/**
 * Playwright's pages have the same methods, as far as they are used here.
 * @returns {Promise<{
 *   newPage(): Promise<Page>, expect: typeof import("touchline").expect,
 *   wholeSnapshot(page: Page): Promise<string>, close(): Promise<void> }>}
 */
async function start() {
  if (product === "Touchline") {
    const { connect, expect } = await import("touchline");
    const client = await connect();
    const wholeSnapshot = async (/** @type {Page} */ page) => (await page.snapshot({ maxChars: 0 })).text;
    return { newPage: () => client.browser(), expect, wholeSnapshot, close: () => client.close() };
  }
  const peer = "playwright/test";
  const { chromium, expect } = await import(peer);
  const browser = await chromium.launch({ executablePath: process.env.TOUCHLINE_CHROMIUM });
  const wholeSnapshot = (/** @type {any} */ page) => page.locator("body").ariaSnapshot();
  return { newPage: () => browser.newPage(), expect, wholeSnapshot, close: () => browser.close() };
}

const { newPage, expect, wholeSnapshot, close } = await start();

/** @type {<T>(path: string, use: (page: Page) => Promise<T>) => Promise<T>} */
const opened = async (path, use) => {
  const page = await newPage();
  await page.goto(`${site}/${path}`);
  return use(page).finally(() => page.close());
};

/** @type {(times: number, step: (index: number) => Promise<unknown>) => Promise<number>} */
const timed = async (times, step) => {
  const began = performance.now();
  for (let index = 0; index < times; index++) await step(index);
  return (performance.now() - began) / times;
};

const order = () =>
  opened("form.html", async (page) => {
    for (const field of FIELDS) await page.getByLabel(field).fill(field.toUpperCase());
    for (const box of BOXES) await page.getByLabel(box).check();
    for (const name of [...Array(4).fill("Add parcel"), "Send"]) await page.getByRole("button", { name }).click();
    await expect(page.locator("#parcels")).toHaveText("4 parcels");
    const sent = [...FIELDS.map((field) => field.toUpperCase()), ...BOXES.map(() => "on")];
    await expect(page.getByRole("status")).toHaveText(sent.join());
  });

/** @type {Record<string, (times: number) => Promise<number>>} */
const tasks = {
  test: (times) => timed(times, order),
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
