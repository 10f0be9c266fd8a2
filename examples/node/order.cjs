// A CommonJS script: node order.cjs URL, where URL serves examples/demo.

const { connect, expect } = require("touchline");

async function main() {
  const client = await connect();
  const page = await client.browser("chromium", { viewport: { width: 1280, height: 720 } });
  await page.goto(process.argv[2]);
  await page.getByLabel("Seed").fill("basil");
  await page.getByRole("button", { name: "Add" }).click();
  await expect(page.getByRole("listitem")).toHaveCount(1);
  console.log(await page.getByRole("listitem").text());
  await client.close();
}

main();
