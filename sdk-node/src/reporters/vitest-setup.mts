// In each of Vitest's workers, tells each call which test is running. The reporter adds it to the set-up files.

import { beforeEach, inject } from "vitest";
import { beginAttempt, runner } from "../caller.js";
import { labelSelenium } from "./wire.js";

declare module "vitest" {
  interface ProvidedContext {
    touchline: { runId: string; selenium: boolean };
  }
}

runner.runId = inject("touchline").runId;
if (inject("touchline").selenium) labelSelenium();
// Vitest runs what it has compiled, and has no public way to map a stack back.
const { __vitest_worker__: worker } = globalThis as {
  __vitest_worker__?: { onFilterStackTrace?: (stack: string) => string };
};
runner.mapStack = worker?.onFilterStackTrace;

beforeEach(({ task, onTestFinished }) => {
  const suites = [task.file.name];
  for (let suite = task.suite; suite; suite = suite.suite) suites.splice(1, 0, suite.name);
  const [name, ...outer] = [task.name, ...suites].map((each) => each.slice(0, 200).toWellFormed());
  onTestFinished(beginAttempt({ id: task.id, name, suites: outer }, task.result?.retryCount ?? 0));
});
