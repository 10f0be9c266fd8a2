// How the reporter for node:test and the processes of its test files come to the same id for a test.

import { realpathSync } from "node:fs";
import { relative } from "node:path";
import type { TestContext } from "node:test";
import { fileURLToPath } from "node:url";
import { beginAttempt, runner, type Test } from "../caller.js";

/** The reporter's process id, and the run's. */
export const VARIABLE = "TOUCHLINE_NODE_TEST";

export class Names {
  readonly #seen = new Map<string, number>();

  /** `names` are those of its suites, and then its own. Tests of one name are numbered in the order that they run. */
  test(place: string, names: string[], line = 0): Test {
    const file = realPath(place);
    const path = [relative(process.cwd(), file), ...names].map((name) => name.slice(0, 200).toWellFormed());
    const key = [file, ...path.slice(1)].join(" > ");
    const count = (this.#seen.get(key) ?? 0) + 1;
    this.#seen.set(key, count);
    return {
      id: count > 1 ? `${key} #${count}` : key,
      name: path.at(-1),
      suites: path.slice(0, -1),
      location: { file, line },
    };
  }
}

function realPath(place: string): string {
  const file = place.startsWith("file:") ? fileURLToPath(place) : place;
  try {
    return realpathSync(file);
  } catch {
    return file;
  }
}

/** In the process of a test file that the reporter watches, tells each call which test is running. */
export function followNodeTests(): void {
  const [reporter, runId] = process.env[VARIABLE]?.split(" ") ?? [];
  if (Number(reporter) !== process.ppid || !runId || runner.runId) return;
  runner.runId = runId;
  const { beforeEach, afterEach }: typeof import("node:test") = require("node:test");
  const [names, ends] = [new Names(), new WeakMap<object, () => void>()];
  const file = realPath(process.argv[1] ?? "");
  beforeEach((context) => {
    const { fullName, name } = context as TestContext;
    // Before Node 20.16 there is no full name, and so no way to tell the test.
    if (!fullName) return;
    const suites = fullName.slice(0, -name.length).split(" > ").slice(0, -1);
    ends.set(context, beginAttempt(names.test(file, [...suites, name]), 0));
  });
  afterEach((context) => ends.get(context)?.());
}
