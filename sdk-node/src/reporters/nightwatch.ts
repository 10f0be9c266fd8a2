// The plugin for Nightwatch: `plugins: ["touchline/reporters/nightwatch"]`. Nightwatch finds its hooks in the folder of
// that name. Its own events tell neither of call sites nor of the hooks around a test, so this follows its classes.

import { dirname, join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { sitesIn } from "../caller.js";
import { without } from "./command.js";
import { now } from "./run.js";
import { testOf, tracker, worker } from "./tracker.js";
import { CALLER_HEADER, comingFrom, label, origin, requireOfProject, wrap } from "./wire.js";

interface Suite {
  suiteName: string;
  context: { modulePath: string; allScreenedTests: string[]; tests: string[] };
  reporter: { currentTestCasePassed: boolean };
}

interface Assertion {
  message: string;
  fullMsg?: string;
  stackTrace?: string;
  failure: string | false;
}

const folder = dirname(requireOfProject.resolve("nightwatch"));
const classAt = (path: string): object => requireOfProject(join(folder, path)).prototype;
const testIn = ({ context, suiteName }: Suite, name: string) => testOf(context.modulePath, [suiteName, name]);

const FILTERS = ["--test", "-t", "--testcase", "--group", "-g", "--filter", "-f", "--name", "--env", "-e"];
export const unfiltered = (): string[] => [
  ...without(tracker.command, FILTERS),
  `--env=${worker.variant || "default"}`,
];

/** The tests of the running suite that have not begun. */
let unbegun = new Set<string>();
let file = "";
/** When the user's latest command began. */
let began = 0;

const suites = classAt("testsuite/index.js");
wrap<Suite, [], unknown>(suites, "runTestSuite", (suite, _, proceed) => {
  const { modulePath, allScreenedTests, tests } = suite.context;
  [file, unbegun] = [modulePath, new Set([...allScreenedTests, ...tests])];
  const rerun = (name: string) => [...unfiltered(), `--test=${modulePath}`, `--testcase=${name}`];
  tracker.announce([...unbegun].map((name) => [testIn(suite, name), rerun(name)]));
  return proceed();
});
wrap<Suite, [string], unknown>(suites, "runCurrentTest", (suite, [name], proceed) => {
  if (tracker.isStopping) return Promise.resolve();
  unbegun.delete(name);
  tracker.start(testIn(suite, name));
  return proceed(name);
});
wrap<Suite, [], unknown>(suites, "testCaseFinished", (suite, _, proceed) => {
  tracker.finish(suite.reporter.currentTestCasePassed ? "passed" : "failed");
  return proceed();
});
wrap<Suite, unknown[], unknown>(suites, "testSuiteFinished", (suite, args, proceed) => {
  for (const name of unbegun) tracker.skip(testIn(suite, name));
  unbegun.clear();
  return proceed(...args);
});

const reporters = classAt("reporter/index.js");
for (const each of [reporters, classAt("reporter/simplified.js")]) {
  wrap<unknown, [Assertion], unknown>(each, "logAssertResult", (_, [result], proceed) => {
    // Its time would make each run differ from the last.
    const detail = stripVTControlCharacters(result.message).replace(/^Testing if | \(\d+ms\)$/g, "");
    const stack = origin.getStore() ?? sitesIn(result.stackTrace ?? "");
    tracker.step({ title: "Expect", detail, stack, began, ended: now(), error: "", isAssertion: true });
    if (result.failure)
      tracker.fail({ message: result.fullMsg ?? result.message, stack: result.stackTrace }, { stack, file });
    return proceed(result);
  });
}
wrap<unknown, [Error], unknown>(reporters, "registerTestError", (_, [error], proceed) => {
  tracker.fail(error, { stack: origin.getStore(), file });
  return proceed(error);
});

wrap<{ stackTrace?: string; parent?: { isRootNode: boolean } }, [], unknown>(
  classAt("core/treenode.js"),
  "run",
  (node, _, run) => {
    if (node.parent?.isRootNode) began = now();
    return comingFrom(sitesIn(node.stackTrace ?? ""), run);
  },
);
type Request = { path: string; headers: Record<string, string> };
wrap<unknown, [unknown], Request>(classAt("http/request.js"), "createHttpOptions", (_, [given], create) => {
  const request = create(given);
  const value = label(request.path);
  if (value) request.headers[CALLER_HEADER] = value;
  return request;
});
