// With Node's runner: APP_URL=URL node --test order.test.mjs, where URL serves examples/demo.

import { after, test } from "node:test";
import { connect, expect } from "touchline";

const client = await connect();
after(() => client.close());

test("a seed goes into the basket", async (t) => {
  const page = await client.browser({ baseUrl: process.env.APP_URL });
  t.after(() => page.close());
  await page.goto("/", { signal: t.signal });
  await page.getByLabel("Packets").selectOption("2");
  await page.getByLabel("Seed").fill("basil", { submit: true });
  await expect(page.getByRole("listitem")).toContainText("2 × basil");
});
