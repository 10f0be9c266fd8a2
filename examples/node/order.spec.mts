// With Vitest: APP_URL=URL vitest run order.spec.mts, where URL serves examples/demo.

import { connect, expect } from "touchline";
import { afterAll, test } from "vitest";

const client = await connect();
afterAll(() => client.close());

test("an order needs the terms accepted", { timeout: 30_000 }, async () => {
  await using page = await client.browser({ baseUrl: process.env.APP_URL });
  await page.goto("/");
  const send = page.getByRole("button", { name: "Send order" });
  await expect(send).toBeDisabled();
  await page.getByLabel("I accept").check();
  await expect(send).not.toBeDisabled();
});
