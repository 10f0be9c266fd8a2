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
}

interface Event {
  name: string;
  test?: Block;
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

async function follow({ name, test, error }: Event, state: State): Promise<void> {
  const known = tests.get(test);
  if (name === "run_start") await tracker.begin({ name: "Jest" }).then(() => collect(state));
  if (name === "test_start" && test && tracker.isStopping) test.mode = "skip";
  if (name === "test_start" && known) tracker.start(known);
  if (name === "test_fn_failure" || name === "hook_failure") tracker.fail(error, { file });
  if (name === "test_skip" || name === "test_todo") tracker.finish("skipped");
  if (name === "test_done") tracker.finish((test as { errors?: unknown[] }).errors?.length ? "failed" : "passed");
  if (name === "run_finish") await tracker.end();
}

// The copy that runs the tests, which need not be one of the project's own packages.
const circus = ["jest", "@jest/core", "jest-config"].reduce(
  (from, name) => createRequire(from.resolve(name)),
  requireOfProject,
)("jest-circus");
labelSelenium();
circus.addEventHandler(follow);
