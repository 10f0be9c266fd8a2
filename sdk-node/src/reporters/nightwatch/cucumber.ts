// The support file that the plugin gives to Nightwatch's Cucumber.

import { followCucumber } from "../frameworks/cucumber.js";
import { unfiltered } from "../nightwatch.js";

// Nightwatch has no flag for a scenario's line. Others of the same name are skipped.
followCucumber({ name: "Nightwatch" }, (_, pattern) => [...unfiltered(), `--name=${pattern}`]);
