// For Cucumber with selenium-webdriver. Load it from the first of the support files.

import { without } from "./command.js";
import { followCucumber } from "./frameworks/cucumber.js";
import { tracker } from "./tracker.js";
import { labelSelenium } from "./wire.js";

labelSelenium();
followCucumber({ name: "Cucumber" }, (place, pattern) => {
  const unfiltered = without(tracker.command, ["--name", "-n"]).filter((it) => !/\.feature(:\d+)*$/.test(it));
  // Cucumber adds the paths of its configuration to those that it is given, so the place alone would not do.
  return [...unfiltered, `--name=${pattern}`, place];
});
