// For Jasmine with selenium-webdriver: `jasmine --require=touchline/reporters/jasmine`.

import { exactly } from "./command.js";
import { followJasmine, type Jasmine } from "./frameworks/jasmine.js";
import { tracker } from "./tracker.js";
import { labelSelenium } from "./wire.js";

declare const jasmine: Jasmine;

labelSelenium();
followJasmine(jasmine, { name: "Jasmine" }, (file, names) => {
  // Each of Jasmine's options is one argument, and all others name files.
  const program = tracker.command.slice(0, process.execArgv.length + 2);
  const options = tracker.command.slice(program.length).filter((it) => /^-(?!-filter)/.test(it));
  return [...program, ...options, `--filter=${exactly(names)}`, file];
});
