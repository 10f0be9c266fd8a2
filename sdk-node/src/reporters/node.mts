// The reporter for node:test. It prints what the `spec` reporter does, and then how to open the traces.

import { Readable } from "node:stream";
import { spec, type TestEvent } from "node:test/reporters";
import { inspect } from "node:util";
import type { Test } from "../caller.js";
import type * as v1 from "../generated/v1.js";
import { Names, VARIABLE } from "./node-tests.js";
import { escapePattern, Run } from "./run.js";

type Result = Extract<TestEvent, { type: "test:pass" | "test:fail" }>["data"];

// Node starts the test files once this module has loaded.
const run = new Run();
await run.begin("node:test", undefined, () => process.kill(process.pid, "SIGINT"));
process.env[VARIABLE] = `${process.pid} ${run.id}`;

const FILTER = "--test-name-pattern";
const flags = process.execArgv.filter((flag, at, all) => !flag.startsWith(FILTER) && all[at - 1] !== FILTER);

class Follower {
  /** Skipped tests run no hooks, so they are counted apart. */
  readonly #names = { run: new Names(), skipped: new Names() };
  /** The test or suite that is open at each depth, and the tests that have ended in it. */
  readonly #open: { name: string; within: Test[] }[] = [];
  #output: v1.Output[] = [];

  hear({ type, data }: TestEvent): void {
    if (type === "test:start") this.#open.splice(data.nesting, Infinity, { name: data.name, within: [] });
    else if (type === "test:stdout" || type === "test:stderr")
      this.#output.push({ stream: type.slice(5), text: data.message });
    else if (type === "test:pass" || type === "test:fail") this.#end(data);
  }

  #end({ name, nesting, file = "", line, skip, todo, details }: Result): void {
    const thrown = "error" in details ? details.error : undefined;
    const failureType = (thrown as { failureType?: string } | undefined)?.failureType;
    // A suite fails by itself when one of its hooks does.
    if (details.type === "suite" && (!thrown || failureType === "subtestsFailed")) return;
    const path = [...this.#open.slice(0, nesting).map((outer) => outer.name), name];
    const test = this.#names[skip ? "skipped" : "run"].test(file, path, line);
    if (skip) test.id += " (skipped)";
    const verdict = skip || (todo && thrown) ? "skipped" : thrown ? "failed" : "passed";
    const cause: unknown = thrown?.cause ?? thrown;
    const error = cause instanceof Error ? String(cause.stack) : cause ? inspect(cause) : "";
    run.reportEnd({ test, number: 0, verdict, error, duration: details.duration_ms, output: this.#output });
    this.#output = [];

    // A subtest runs only as a part of its parent.
    const tests = [test, ...(this.#open[nesting]?.within ?? [])];
    this.#open[nesting - 1]?.within.push(...tests);
    const command = [process.execPath, ...flags, `${FILTER}=^${escapePattern(name)}$`, test.location?.file ?? ""];
    run.registerReruns(Object.fromEntries(tests.map(({ id }) => [id, command])));
  }
}

export default async function* report(events: AsyncIterable<TestEvent>): AsyncGenerator<string | Buffer> {
  const follower = new Follower();
  async function* followed() {
    for await (const event of events) {
      follower.hear(event);
      yield event;
    }
  }
  yield* Readable.from(followed()).compose<Readable>(new spec());
  yield await run.end();
}
