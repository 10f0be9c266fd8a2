// For Jest's `setupFilesAfterEnv`: follows the tests of one file.

import { createRequire } from "node:module";
import type { Test } from "../caller.js";
import { exactly } from "./command.js";
import { tracker, twinCounter } from "./tracker.js";
import { labelSelenium, requireOfProject } from "./wire.js";

interface Block {
  name: string;
  parent?: Block;
  children?: Block[];
  mode?: string;
  concurrent?: boolean;
  errors?: unknown[];
}

interface Event {
  name: string;
  test?: Block;
  hook?: { type: string };
  error?: unknown;
}

interface State {
  rootDescribeBlock: Block;
  testNamePattern?: RegExp | null;
}

declare const expect: { getState(): { testPath?: string } };

const file = expect.getState().testPath ?? "";
const tests = new Map<Block | undefined, Test>();
const namesOf = ({ name, parent }: Block): string[] => (parent ? [...namesOf(parent), name] : []);
const leavesOf = (block: Block): Block[] => block.children?.flatMap(leavesOf) ?? [block];

function collect({ rootDescribeBlock, testNamePattern }: State): void {
  const identify = twinCounter();
  const chosen = leavesOf(rootDescribeBlock).filter((leaf) => testNamePattern?.test(namesOf(leaf).join(" ")) ?? true);
  tracker.announce(
    chosen.map((leaf) => {
      const test = identify(file, namesOf(leaf));
      tests.set(leaf, test);
      // Jest's own filter takes no notice of case.
      if (!tracker.isWanted(test)) leaf.mode = "skip";
      return [test, [...tracker.command, `--testNamePattern=${exactly(namesOf(leaf))}`, "--runTestsByPath", file]];
    }),
  );
}

function conclude(test: Block, known: Test): void {
  // Of tests that run at the same time, none can be told to be a command's caller. Each is reported as it ends.
  if (test.concurrent) tracker.start(known);
  for (const error of test.errors ?? []) tracker.fail(Array.isArray(error) ? (error[0] ?? error[1]) : error);
  tracker.finish(test.errors?.length ? "failed" : "passed");
}

async function follow({ name, test, hook, error }: Event, state: State): Promise<void> {
  const known = tests.get(test);
  if (name === "run_start") await tracker.begin({ name: "Jest" }).then(() => collect(state));
  if (name === "run_finish") await tracker.end();
  if (name === "hook_failure" && hook?.type === "afterAll") tracker.fail(error, { file });
  if (!test || !known) return;
  if (name === "test_start" && tracker.isStopping) test.mode = "skip";
  if (name === "test_started" && !test.concurrent) tracker.start(known);
  // At once, so that it comes before the commands of `afterEach`.
  if (name === "test_fn_failure" && !test.concurrent) tracker.fail(error);
  if (name === "test_skip" || name === "test_todo") tracker.skip(known);
  if (name === "test_done") conclude(test, known);
}

// The copy that runs the tests, which need not be one of the project's own packages.
const circus = ["jest", "@jest/core", "jest-config"].reduce(
  (from, name) => createRequire(from.resolve(name)),
  requireOfProject,
)("jest-circus");
labelSelenium();
circus.addEventHandler(follow);
