// The core of the reporters for WebDriver clients. It follows the tests of one process, and adds what the wire lacks.

import { relative } from "node:path";
import { format, stripVTControlCharacters } from "node:util";
import { beginAttempt, runner, type Site, sitesIn, type Test } from "../caller.js";
import type * as v1 from "../generated/v1.js";
import { watchNodeAssert } from "./node-assert.js";
import { type Ending, now, Run, type Service, type Step } from "./run.js";
import { files, serviceFor } from "./wire.js";

export interface Setup {
  /** The runner's. */
  name: string;
  /** Where the client's own configuration sends its commands. */
  hub?: Service | undefined;
  /** Which attempts keep their traces. */
  trace?: string | undefined;
  /** The runner's arguments, less those that reruns must not have. */
  command?: string[];
}

interface Whereabouts {
  /** In place of the error's own. */
  stack?: Site[] | undefined;
  /** These two name a failure outside any test. */
  file?: string | undefined;
  name?: string;
}

interface Current {
  test: Test;
  number: number;
  began: number;
  steps: Step[];
  errors: string[];
  output: v1.Output[];
  restore: (() => void)[];
}

const MAX_NAME_CHARS = 200;
const INTERRUPTED = 130;
const MAX_KEPT = 2000;
const STREAMS = { log: "stdout", info: "stdout", debug: "stdout", warn: "stderr", error: "stderr" } as const;
/** The process that the user started sets it for its workers. */
const inherited = process.env.TOUCHLINE_COMMAND;
const ownCommand = [process.execPath, ...process.execArgv, ...process.argv.slice(1)];

/** What sets this process apart from others of the run that have the same tests. */
export const worker = {
  /** Such as its browser. */
  variant: "",
  /** How often its files have been tried before. */
  retry: 0,
};

/** `names` are those of its suites and its own. `key` tells it from tests of the same names. */
export function testOf(file: string, names: string[], key: number | string = "", line?: number): Test {
  const whole = [relative(process.cwd(), file), ...(worker.variant ? [worker.variant] : []), ...names];
  const path = whole.map((name) => name.slice(0, MAX_NAME_CHARS).toWellFormed());
  return { id: `${path.join(" > ")}${key}`, name: path.at(-1), suites: path.slice(0, -1), location: { file, line } };
}

/** Gives each call with the same names another key. */
export function twinCounter(): (file: string, names: string[]) => Test {
  const seen = new Map<string, number>();
  return (file, names) => {
    const { id } = testOf(file, names);
    const place = (seen.get(id) ?? 0) + 1;
    seen.set(id, place);
    return testOf(file, names, place > 1 ? ` (${place})` : "");
  };
}

function textOf(error: unknown): string {
  const { message = "", stack = "" } = typeof error === "object" && error ? (error as Partial<Error>) : {};
  const [said, trace] = [String(message), String(stack)];
  return stripVTControlCharacters((trace.includes(said) ? trace : `${said}\n${trace}`) || format(error));
}

/** What a test has thrown, as the step at which it failed. */
export function failureStep(error: unknown, stack = sitesIn(textOf(error))): Step {
  const text = textOf(error);
  const title = /assert|expect/i.test(text.split("\n")[0] ?? "") ? "Expect" : "Throw";
  const detail = (text.split(/\n\s+at /)[0] ?? "").replace(/^\w*Error( \[\w+\])?: /, "").replace(/\s+/g, " ");
  return { title, detail, stack, began: now(), ended: now(), error: text, isAssertion: true };
}

function captureConsole(output: v1.Output[]): (() => void)[] {
  return (Object.keys(STREAMS) as (keyof typeof STREAMS)[]).map((method) => {
    const original = console[method];
    const capturing = (...parts: unknown[]) => {
      if (output.length < MAX_KEPT) output.push({ stream: STREAMS[method], text: `${format(...parts)}\n` });
      original.apply(console, parts);
    };
    console[method] = capturing;
    return () => {
      if (console[method] === capturing) console[method] = original;
    };
  });
}

function failExit(status: number): void {
  process.exitCode = status || INTERRUPTED;
}

class Tracker {
  #run = new Run();
  #joining: Promise<void> = Promise.resolve();
  #holders = 0;
  #current: Current | undefined;
  readonly #tries = new Map<string, number>();
  /** Someone has asked in the dashboard for the run to stop. */
  isStopping = false;
  /** For a runner that sets its exit status too late for us to see. */
  hasFailed = false;

  /** The program and the arguments that started the run. */
  get command(): string[] {
    return process.env.TOUCHLINE_COMMAND ? JSON.parse(process.env.TOUCHLINE_COMMAND) : ownCommand;
  }

  /** A runner within another shares the outer one's run. Each call needs its `end`. */
  begin({ name, hub, trace, command = ownCommand }: Setup): Promise<void> {
    if (this.#holders++ > 0) return this.#joining;
    const run = new Run();
    [this.#run, this.isStopping] = [run, false];
    Object.assign(process.env, { TOUCHLINE_RUN_ID: run.id, TOUCHLINE_COMMAND: inherited ?? JSON.stringify(command) });
    if (!inherited) run.answerForExit(() => this.hasFailed);
    if (trace) process.env.TOUCHLINE_TRACE = trace;
    const stop = () => {
      // Tests that were left out must not pass for a success.
      if (!this.isStopping && !inherited) process.once("exit", failExit);
      this.isStopping = true;
    };
    this.#joining = run.begin(name, trace, stop, serviceFor(hub)).then(() => {
      runner.runId = run.isJoined ? run.id : undefined;
      const warnings = run.takeWarnings();
      if (!inherited) for (const warning of warnings) process.stderr.write(`Touchline: ${warning}\n`);
    });
    return this.#joining;
  }

  async end(): Promise<void> {
    if (this.#holders === 0 || --this.#holders > 0) return;
    this.finish();
    runner.runId = undefined;
    process.stderr.write(await this.#run.end());
  }

  flush(): Promise<void> {
    return this.#run.flush();
  }

  /** In a rerun, only one test is. */
  isWanted({ id }: Test): boolean {
    return id === (process.env.TOUCHLINE_TEST_ID || id);
  }

  /** `rerun` is the command that runs this test alone. */
  announce(tests: [test: Test, rerun: string[]][]): void {
    const wanted = tests.filter(([test]) => this.isWanted(test));
    this.#run.announce(wanted.map(([test]) => test));
    this.#run.registerReruns(Object.fromEntries(wanted.map(([test, rerun]) => [test.id, rerun])));
  }

  get isInTest(): boolean {
    return this.#current !== undefined;
  }

  /** The client's commands belong to this test from now on. An earlier one ends. */
  start(test: Test): void {
    this.finish();
    const number = this.#tries.get(test.id) ?? worker.retry;
    this.#tries.set(test.id, number + 1);
    const output: v1.Output[] = [];
    const noteAssertion = (detail: string, stack: Site[], thrown?: unknown) => {
      const passed = { title: "Expect", detail, stack, began: now(), ended: now(), error: "", isAssertion: true };
      this.step(thrown === undefined ? passed : failureStep(thrown, stack));
    };
    const restore = [beginAttempt(test, number), ...captureConsole(output), watchNodeAssert(noteAssertion)];
    this.#current = { test, number, began: now(), steps: [], errors: [], output, restore };
    files.clear();
  }

  step(step: Step): void {
    const current = this.#current;
    if (current && (step.error || current.steps.length < MAX_KEPT)) current.steps.push(step);
  }

  /** The error goes to the assertion of its line, or else becomes a step. */
  fail(error: unknown, { stack, file = "", name = "(outside the tests)" }: Whereabouts = {}): void {
    if (!this.#current) {
      this.start(testOf(file, [name]));
      this.fail(error, { stack });
      this.finish();
      return;
    }
    const [step, { steps, errors }] = [failureStep(error, stack), this.#current];
    if (errors.includes(step.error)) return;
    errors.push(step.error);
    const isSame = ({ stack: [site], isAssertion }: Step) =>
      isAssertion && site && site.file === step.stack[0]?.file && site.line === step.stack[0].line;
    const known = steps.findLast(isSame);
    if (known) known.error ||= step.error;
    else if (step.stack.length > 0 || errors.length === 1) steps.push(step);
  }

  /** Without a verdict, it has passed unless it has an error. "unrun" leaves no report. */
  finish(verdict?: Ending["verdict"] | "unrun"): void {
    if (!this.#current) return;
    const { began, errors, restore, ...ending } = this.#current;
    this.#current = undefined;
    for (const undo of restore) undo();
    if (verdict === "unrun" || !this.isWanted(ending.test)) return;
    const told = { verdict: verdict ?? (errors.length > 0 ? "failed" : "passed"), error: errors.join("\n\n") };
    this.#run.reportEnd({ ...ending, ...told, duration: now() - began, files: [...files] });
  }

  skip(test: Test): void {
    this.start(test);
    this.finish("skipped");
  }
}

export const tracker = new Tracker();
