describe("Seed order", () => {
  beforeEach(() => browser.url("/"));

  it("puts a seed into the basket", async () => {
    await $("#seed").setValue("basil");
    await $("button=Add").click();
    await expect($("#basket li")).toHaveText(/1 × basil/);
  });

  it("needs the terms", async () => {
    await expect($("#send")).toBeDisabled();
    await $("#terms").click();
    await expect($("#send")).toBeEnabled();
  });
});
