// Follows Jasmine, by itself or within WebdriverIO.

import { fileAt, isUsers, type Test } from "../../caller.js";
import { type Setup, tracker, twinCounter } from "../tracker.js";

interface Result {
  description: string;
  filename?: string;
  status?: string;
  failedExpectations?: { message: string; stack?: string }[];
}

export interface Jasmine {
  getEnv(): { addReporter(reporter: object): void; beforeEach(hook: () => void): void; pending(reason: string): void };
}

const VERDICTS: Record<string, "passed" | "failed" | "unrun"> = {
  passed: "passed",
  failed: "failed",
  excluded: "unrun",
};

/** `fallback` is the file, where a wrapper of `it` hides that from Jasmine. */
export function followJasmine(
  jasmine: Jasmine,
  setup: Setup,
  rerun: (file: string, names: string[]) => string[],
  fallback = "",
): void {
  const [identify, suites] = [twinCounter(), [] as string[]];
  const fileOf = ({ filename = "" }: Result) => (isUsers(fileAt(filename)) ? fileAt(filename) : fallback);
  const fail = (result: Result) => {
    for (const failure of result.failedExpectations ?? []) tracker.fail(failure, { file: fileOf(result) });
  };
  let running: [Test, string[]] | undefined;
  jasmine.getEnv().addReporter({
    jasmineStarted: () => tracker.begin(setup),
    suiteStarted: ({ description }: Result) => void suites.push(description),
    specStarted(spec: Result) {
      const [file, names] = [fileOf(spec), [...suites, spec.description]];
      running = [identify(file, names), rerun(file, names)];
      tracker.start(running[0]);
    },
    specDone(spec: Result) {
      // Only now is it known whether a filter has left it out.
      if (running && spec.status !== "excluded") tracker.announce([running]);
      fail(spec);
      tracker.finish(VERDICTS[spec.status ?? ""] ?? "skipped");
    },
    suiteDone(suite: Result) {
      suites.pop();
      fail(suite);
    },
    jasmineDone(run: Result) {
      fail(run);
      return tracker.end();
    },
  });
  jasmine.getEnv().beforeEach(() => {
    if (tracker.isStopping) jasmine.getEnv().pending("stopped from the dashboard");
  });
}
