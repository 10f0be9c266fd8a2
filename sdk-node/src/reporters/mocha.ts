// For Mocha with selenium-webdriver: `mocha --require touchline/reporters/mocha`.

import { exactly, without } from "./command.js";
import { followMocha, type Mocha } from "./frameworks/mocha.js";
import { tracker } from "./tracker.js";
import { labelSelenium, requireOfProject } from "./wire.js";

const setup = { name: "Mocha" };
const mocha: Mocha & { default?: Mocha } = requireOfProject("mocha");

labelSelenium();
followMocha(mocha.default ?? mocha, setup, (_, names) => {
  const unfiltered = without(without(tracker.command, ["--grep", "-g", "--fgrep", "-f"]), ["--invert", "-i"], 0);
  return [...unfiltered, `--grep=${exactly(names)}`];
});

// In parallel mode, these hold the run open between the files.
export const mochaGlobalSetup = (): Promise<void> => tracker.begin(setup);
export function mochaGlobalTeardown(this: { failures?: number } | undefined): Promise<void> {
  tracker.hasFailed = Boolean(this?.failures);
  return tracker.end();
}
