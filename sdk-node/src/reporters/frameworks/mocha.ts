// Follows Mocha, by itself or within WebdriverIO.

import type { EventEmitter } from "node:events";
import type { Test } from "../../caller.js";
import { type Setup, tracker, twinCounter } from "../tracker.js";
import { wrap } from "../wire.js";

interface Runnable {
  type: string;
  title: string;
  file?: string;
  titlePath(): string[];
  /** For a retry, the test that it is a copy of. */
  retriedTest?(): Runnable | undefined;
}

interface Suite {
  tests: Runnable[];
  suites: Suite[];
}

interface Runner extends EventEmitter {
  suite: Suite;
  abort(): void;
  _grep?: RegExp;
  _invert?: boolean;
}

export interface Mocha {
  Runner: { prototype: object };
}

type Rerun = (file: string, names: string[]) => string[];
const allSuites = (suite: Suite): Suite[] => [suite, ...suite.suites.flatMap(allSuites)];

function follow(runner: Runner, rerun: Rerun): void {
  const [identify, tests] = [twinCounter(), new Map<Runnable, Test>()];
  const isChosen = (test: Runnable) => (runner._grep?.test(test.titlePath().join(" ")) ?? true) !== !!runner._invert;
  const testOf = (test: Runnable): Test => {
    const first = test.retriedTest?.() ?? test;
    const found = tests.get(first) ?? identify(first.file ?? "", first.titlePath());
    tests.set(first, found);
    return found;
  };
  // By then, `only` has had its effect.
  runner.on("start", () => {
    const suites = allSuites(runner.suite);
    // No flag of Mocha's tells apart two tests of the same name.
    for (const suite of suites) suite.tests = suite.tests.filter((test) => tracker.isWanted(testOf(test)));
    const chosen = suites.flatMap((suite) => suite.tests.filter(isChosen));
    tracker.announce(chosen.map((test) => [testOf(test), rerun(test.file ?? "", test.titlePath())]));
  });

  // Mocha says that a test has ended before its `afterEach` hooks run, so it lasts until something else begins.
  let running: Runnable | undefined;
  const leave = () => {
    tracker.finish();
    running = undefined;
  };
  runner.on("test", (test: Runnable) => {
    leave();
    running = test;
    tracker.start(testOf(test));
  });
  runner.on("pending", (test: Runnable) => (running === test ? tracker.finish("skipped") : tracker.skip(testOf(test))));
  runner.on("hook", (hook: Runnable) => /^"(before|after) all"/.test(hook.title) && leave());
  for (const event of ["fail", "retry"]) {
    runner.on(event, ({ file, title }: Runnable, error: unknown) => tracker.fail(error, { file, name: title }));
  }
  runner.on("test end", () => tracker.isStopping && runner.abort());
  runner.on("suite", leave).on("suite end", leave);
}

export function followMocha(mocha: Mocha, setup: Setup, rerun: Rerun): void {
  type Done = (failures: number) => void;
  wrap<Runner, [Done?, ...unknown[]], Runner>(mocha.Runner.prototype, "run", (runner, [done, ...rest], run) => {
    void tracker.begin(setup).then(() => {
      follow(runner, rerun);
      run((failures) => void tracker.end().finally(() => done?.(failures || Number(tracker.isStopping))), ...rest);
    });
    return runner;
  });
}
