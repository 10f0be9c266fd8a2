"""The same suite for each runner of the WebDriver clients.

Its tests pass, fail an assertion, miss an element and are skipped. A sloppy filter for the second would take the third.
"""

import json
from dataclasses import dataclass, field

NAME = """it's "a" (b) $c [d] e+ \\ f|g?"""
NAMES = ["passes", NAME, f"{NAME} too", "is skipped"]

SELENIUM = """\
const assert = require("node:assert");
const { Builder, By } = require("selenium-webdriver");
describe("Orders", () => {
  let driver;
  BEFORE(async () => { driver = await new Builder().forBrowser("chrome").build(); }, TIME);
  beforeEach(() => driver.get(process.env.APP_URL), TIME);
  AFTER(() => driver.quit(), TIME);
  it("passes", async () => { await driver.getTitle(); }, TIME);
  it(NAME, async () => {
    console.log("about to fail");
    await driver.findElement(By.id("terms")).click(); // clicks
    assert.strict.notEqual("Seed", "None");
    EQUAL; // fails
  }, TIME);
  it(NAME + " too", async () => {
    await driver.findElement(By.id("none")).click(); // misses
  }, TIME);
  xit("is skipped", () => {});
});
"""
WEBDRIVERIO = """\
describe("Orders", () => {
  beforeEach(() => browser.url(process.env.APP_URL));
  it("passes", async () => { await expect(browser).toHaveTitle("Seed order"); });
  it(NAME, async () => {
    console.log("about to fail");
    await $("#terms").click(); // clicks
    await expect(browser).not.toHaveTitle("None");
    await expect(browser).toHaveTitle("Other"); // fails
  });
  it(NAME + " too", async () => {
    await $("#none").click(); // misses
  });
  xit("is skipped", () => {});
});
"""
NIGHTWATCH = """\
describe("Orders", () => {
  beforeEach((browser) => browser.navigateTo(process.env.APP_URL));
  it("passes", (browser) => { browser.assert.titleEquals("Seed order"); });
  it(NAME, (browser) => {
    console.log("about to fail");
    browser.click("#terms"); // clicks
    browser.assert.titleEquals("Other"); // fails
  });
  it(NAME + " too", (browser) => {
    browser.click("#none"); // misses
  });
  it.skip("is skipped", () => {});
});
"""
PYTEST = """\
import os, pytest
from selenium import webdriver

@pytest.fixture(scope="module")
def driver():
    with webdriver.Remote(os.environ["SELENIUM_REMOTE_URL"], options=webdriver.ChromeOptions()) as driver:
        yield driver

class TestOrders:
    @pytest.mark.parametrize("name", ["passes", NAME, NAME + " too", pytest.param("is skipped", marks=pytest.mark.skip)])
    def test_it(self, driver, name):
        driver.get(os.environ["APP_URL"])
        if name == NAME:
            print("about to fail")
            driver.find_element("id", "terms").click()  # clicks
            assert driver.title == "Other"  # fails
        if name.endswith("too"):
            driver.find_element("id", "none").click()  # misses
"""
FEATURE = f"""\
Feature: Orders
  Background:
    Given the shop
  Scenario: passes
    Given the shop
  Scenario: {NAME}
    When the terms are accepted
    Then the title is another
  Scenario: {NAME} too
    When nothing is clicked
  Scenario: is skipped
    When it is skipped
"""
STEPS = """\
HEAD
Given("the shop", async () => { await OPEN(process.env.APP_URL); });
When("the terms are accepted", async () => {
  console.log("about to fail");
  await CLICK("#terms")); // clicks
});
Then("the title is another", async () => {
  EQUAL; // fails
});
When("nothing is clicked", async () => {
  await CLICK("#none")); // misses
});
When("it is skipped", () => "skipped");
"""
CUCUMBER_HEAD = """\
const assert = require("node:assert");
const { Given, When, Then, BeforeAll, AfterAll, setDefaultTimeout } = require("@cucumber/cucumber");
const { Builder, By } = require("selenium-webdriver");
setDefaultTimeout(60000);
let driver;
BeforeAll(async () => { driver = await new Builder().forBrowser("chrome").build(); });
AfterAll(() => driver.quit());"""
WDIO_CONFIG = """\
import { TouchlineService } from "touchline/reporters/webdriverio";
const { hostname, port, pathname: path, username: user, password: key } = new URL(process.env.SELENIUM_REMOTE_URL);
export const config = {
  hostname, port: Number(port), path, user, key, services: [[TouchlineService, {}]],
  capabilities: [{ browserName: "chrome" }], specs: ["./orders.*"], framework: "FRAMEWORK", logLevel: "error",
  waitforTimeout: 300, mochaOpts: { timeout: 60000 }, cucumberOpts: { require: ["./steps.mjs"] },
};
"""
NIGHTWATCH_CONFIG = """\
const { hostname: host, port, pathname, username, password } = new URL(process.env.SELENIUM_REMOTE_URL);
module.exports = {
  webdriver: { start_process: false, host, port: +port, default_path_prefix: pathname, username, access_key: password },
  plugins: ["touchline/reporters/nightwatch"], desiredCapabilities: { browserName: "chrome" },
  src_folders: ["tests"], output_folder: false, skip_testcases_on_fail: false,
  globals: { retryAssertionTimeout: 300, waitForConditionTimeout: 300, waitForConditionPollInterval: 100 }, MORE
};
"""
JEST_CONFIG = {
    "reporters": ["default", "touchline/reporters/jest"],
    "setupFilesAfterEnv": ["touchline/reporters/jest-setup"],
    "transform": {},
}
VITEST_CONFIG = """export default { test: {
  globals: true, reporters: ["default", ["touchline/reporters/vitest", { selenium: true }]],
} };"""


def filled(template, **parts):
    for name, part in {**parts, "NAME": json.dumps(NAME)}.items():
        template = template.replace(name, part)
    return template


@dataclass
class Suite:
    runner: str
    command: str
    # The first has the tests, and the last their code.
    files: dict[str, str]
    settings: dict[str, str] = field(default_factory=dict)


def selenium(
    before="beforeAll", after="afterAll", equal='expect(await driver.getTitle()).toBe("Other")', time=", 60000"
):
    return filled(SELENIUM.replace(", TIME", time), BEFORE=before, AFTER=after, EQUAL=equal)


def webdriverio(framework, files):
    return Suite(
        "WebdriverIO", "wdio run wdio.conf.mjs", files, {"wdio.conf.mjs": filled(WDIO_CONFIG, FRAMEWORK=framework)}
    )


def nightwatch(files, more=""):
    return Suite("Nightwatch", "nightwatch", files, {"nightwatch.conf.js": filled(NIGHTWATCH_CONFIG, MORE=more)})


ASSERT_TITLE = 'assert.equal(await driver.getTitle(), "Other")'
SUITES = {
    "pytest": Suite("pytest", "pytest", {"test_orders.py": filled(PYTEST)}),
    "mocha": Suite(
        "Mocha",
        "mocha --require touchline/reporters/mocha --timeout 60000 orders.js",
        {"orders.js": selenium("before", "after", ASSERT_TITLE, "")},
    ),
    "jest": Suite("Jest", "jest orders", {"orders.test.js": selenium()}, {"jest.config.json": json.dumps(JEST_CONFIG)}),
    "jasmine": Suite(
        "Jasmine", "jasmine --require=touchline/reporters/jasmine --random=false orders.js", {"orders.js": selenium()}
    ),
    "vitest": Suite(
        "Vitest",
        "vitest run",
        {"orders.test.js": selenium().replace("xit(", "it.skip(")},
        {"vitest.config.mjs": VITEST_CONFIG},
    ),
    "cucumber": Suite(
        "Cucumber",
        "cucumber-js",
        {
            "features/orders.feature": FEATURE,
            "features/steps.js": filled(
                STEPS.replace("))", ")).click()"),
                HEAD=CUCUMBER_HEAD,
                OPEN="driver.get",
                CLICK="driver.findElement(By.css",
                EQUAL=ASSERT_TITLE,
            ),
        },
        {"features/_touchline.js": 'require("touchline/reporters/cucumber");'},
    ),
    "webdriverio-mocha": webdriverio("mocha", {"orders.mjs": filled(WEBDRIVERIO)}),
    "webdriverio-jasmine": webdriverio("jasmine", {"orders.mjs": filled(WEBDRIVERIO)}),
    "webdriverio-cucumber": webdriverio(
        "cucumber",
        {
            "orders.feature": FEATURE,
            "steps.mjs": filled(
                STEPS.replace("))", ").click()"),
                HEAD='import { Given, When, Then } from "@wdio/cucumber-framework";',
                OPEN="browser.url",
                CLICK="$",
                EQUAL='await expect(browser).toHaveTitle("Other")',
            ),
        },
    ),
    "nightwatch": nightwatch({"tests/orders.js": filled(NIGHTWATCH)}),
    "nightwatch-cucumber": nightwatch(
        {
            "orders.feature": FEATURE,
            "tests/steps.js": filled(
                # A click that finds nothing does not fail a step there.
                STEPS.replace("))", ")").replace('CLICK("#none")', 'browser.assert.elementPresent("#none")'),
                HEAD='const { Given, When, Then } = require("@cucumber/cucumber");',
                OPEN="browser.navigateTo",
                CLICK="browser.click",
                EQUAL='await browser.assert.titleEquals("Other")',
            ),
        },
        'test_runner: { type: "cucumber", options: { feature_path: "*.feature" } },',
    ),
}
