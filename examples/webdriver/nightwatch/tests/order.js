describe("Seed order", () => {
  beforeEach((browser) => browser.navigateTo(browser.launchUrl));

  it("puts a seed into the basket", (browser) => {
    browser.setValue("#seed", "basil");
    browser.click("#order button");
    browser.assert.textContains("#basket li", "1 × basil");
  });

  it("needs the terms", (browser) => {
    browser.assert.not.enabled("#send");
    browser.click("#terms");
    browser.assert.enabled("#send");
  });
});
