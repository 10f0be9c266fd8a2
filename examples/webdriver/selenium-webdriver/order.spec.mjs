// selenium-webdriver with Mocha: `npx mocha`. It reads SELENIUM_REMOTE_URL by itself.

import assert from "node:assert/strict";
import { Builder, By, until } from "selenium-webdriver";

describe("Seed order", () => {
  let driver;
  before(async () => {
    driver = await new Builder().forBrowser("chrome").build();
  });
  beforeEach(() => driver.get(process.env.APP_URL));
  after(() => driver?.quit());

  it("puts a seed into the basket", async () => {
    await driver.findElement(By.id("seed")).sendKeys("basil");
    await driver.findElement(By.css("#order button")).click();
    const row = await driver.wait(until.elementLocated(By.css("#basket li")), 10_000);
    assert.match(await row.getText(), /1 × basil/);
  });

  it("needs the terms", async () => {
    assert.equal(await driver.findElement(By.id("send")).isEnabled(), false);
    await driver.findElement(By.id("terms")).click();
    assert.equal(await driver.findElement(By.id("send")).isEnabled(), true);
  });
});
