// Follows Cucumber, by itself or within WebdriverIO or Nightwatch.

import { resolve } from "node:path";
import type { Test } from "../../caller.js";
import { exactly } from "../command.js";
import { now } from "../run.js";
import { type Setup, testOf, tracker } from "../tracker.js";
import { requireOfProject } from "../wire.js";

interface Result {
  status?: string;
  message?: string;
}

export interface PickleStep {
  text: string;
  astNodeIds: readonly string[];
}

export interface Scenario {
  pickle: { uri: string; name: string; astNodeIds: readonly string[] };
  gherkinDocument: { feature?: { name: string } };
  result?: Result;
}

interface Node {
  id?: string;
  keyword?: string;
  location?: { line: number };
}

/** `place` is "file:line", and `pattern` matches the scenario's name. */
export type Rerun = (place: string, pattern: string) => string[];

const UNHURRIED = { timeout: -1 };

/** Every part of a feature that has an id. */
function nodesOf(part: unknown): Node[] {
  if (typeof part !== "object" || !part) return [];
  return [...("id" in part ? [part as Node] : []), ...Object.values(part).flatMap(nodesOf)];
}

export class Scenarios {
  #nodes = new Map<string | undefined, Node>();
  #file = "";
  #stepBegan = 0;

  constructor(private readonly rerun: Rerun) {}

  start({ pickle, gherkinDocument }: Scenario): Test {
    this.#nodes = new Map(nodesOf(gherkinDocument).map((node) => [node.id, node]));
    this.#file = resolve(pickle.uri);
    // Of an outline, the last is the example's row.
    const line = this.#nodes.get(pickle.astNodeIds.at(-1))?.location?.line;
    const test = testOf(this.#file, [gherkinDocument.feature?.name ?? "", pickle.name], `:${line}`, line);
    tracker.announce([[test, this.rerun(`${pickle.uri}:${line}`, exactly([pickle.name]))]]);
    tracker.start(test);
    return test;
  }

  startStep(): void {
    this.#stepBegan = now();
  }

  endStep({ text, astNodeIds }: PickleStep, error: string): void {
    const { keyword = "Step", location } = this.#nodes.get(astNodeIds[0]) ?? {};
    const stack = [{ file: this.#file, line: location?.line ?? 0 }];
    const times = { began: this.#stepBegan, ended: now() };
    tracker.step({ title: keyword.trim(), detail: text, stack, ...times, error, isAssertion: false });
    if (error) tracker.fail({ stack: error });
  }

  /** One without steps has no result. */
  finish({ result: { status = "PASSED", message } = {} }: Scenario): void {
    const verdict = status === "PASSED" ? "passed" : status === "SKIPPED" ? "skipped" : "failed";
    if (verdict === "failed") tracker.fail({ stack: message || `a step is ${status.toLowerCase()}` });
    tracker.finish(verdict);
  }
}

/** Adds hooks to the project's Cucumber. */
export function followCucumber(setup: Setup, rerun: Rerun): void {
  type Hook<Argument> = (options: { timeout: number }, hook: (argument: Argument) => unknown) => void;
  const cucumber: Record<"BeforeAll" | "Before" | "After" | "AfterAll", Hook<Scenario>> &
    Record<"BeforeStep" | "AfterStep", Hook<{ pickleStep: PickleStep; result: Result }>> =
    requireOfProject("@cucumber/cucumber");
  // At once, since the process that starts parallel workers runs no hooks.
  const [joining, scenarios] = [tracker.begin(setup), new Scenarios(rerun)];
  cucumber.BeforeAll(UNHURRIED, () => joining);
  cucumber.Before(UNHURRIED, (scenario) =>
    tracker.isWanted(scenarios.start(scenario)) && !tracker.isStopping ? "" : "skipped",
  );
  cucumber.BeforeStep(UNHURRIED, () => scenarios.startStep());
  cucumber.AfterStep(UNHURRIED, ({ pickleStep, result }) => {
    scenarios.endStep(pickleStep, result.status === "FAILED" ? (result.message ?? "failed") : "");
  });
  cucumber.After(UNHURRIED, (scenario) => {
    scenarios.finish(scenario);
    // If an `AfterAll` throws, the process exits before ours has run.
    return tracker.flush();
  });
  cucumber.AfterAll(UNHURRIED, () => tracker.end());
}
