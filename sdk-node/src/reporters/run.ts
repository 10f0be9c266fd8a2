// What all reporters do. A fault in reporting is told once, and never fails the run.

import { randomBytes } from "node:crypto";
import { readFile } from "node:fs/promises";
import { basename } from "node:path";
import { stripVTControlCharacters } from "node:util";
import type { Site, Test } from "../caller.js";
import type { Stream } from "../channel.js";
import { type Client, connect } from "../client.js";
import { type Init, notOneOf } from "../codec.js";
import { TouchlineError } from "../failure.js";
import { ENUMS } from "../generated/schema.js";
import type * as v1 from "../generated/v1.js";
import { addon, finish } from "../native.js";

export interface Ending {
  test: Test;
  number: number;
  verdict: "passed" | "failed" | "skipped";
  error: string;
  /** In milliseconds. */
  duration: number;
  output: v1.Output[];
  steps?: Step[];
  /** The user's files that its calls came from. */
  files?: Iterable<string>;
}

export interface Step {
  title: string;
  detail: string;
  stack: Site[];
  /** By `now`. */
  began: number;
  ended: number;
  error: string;
  isAssertion: boolean;
}

export interface Service {
  url: string;
  token?: string | undefined;
}

const POLICIES = Object.keys(ENUMS.Retention ?? {})
  .slice(1)
  .map((name) => name.replaceAll("_", "-"));
const MAX_TEXT_CHARS = 200_000;
const MAX_SOURCE_BYTES = 1 << 20;
const OWN_VARIABLES = /^(TOUCHLINE_(RUN_ID|TEST_ID|COMMAND|NODE_TEST)|NODE_TEST_CONTEXT|VITEST.*)$/;
/** As it was before any run shared its service through it. */
const environment = { ...process.env };

const sendable = (text: string) => stripVTControlCharacters(text).slice(-MAX_TEXT_CHARS).toWellFormed();

export const escapePattern = (text: string): string =>
  text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&").replaceAll("\n", "\\n");

/** In milliseconds. A test's fake timers do not reach it. */
export const now: () => number = performance.now.bind(performance);

function stepMessage({ title, detail, stack, began, ended, error, isAssertion }: Step): Init<v1.RunnerStep> {
  const texts = { title, detail: sendable(detail), error: sendable(error) };
  return { ...texts, stack, isAssertion, age: now() - began, duration: ended - began };
}

async function sourceOf(file: string): Promise<Init<v1.SourceFile>[]> {
  const content = await readFile(file).catch(() => undefined);
  return content && content.length <= MAX_SOURCE_BYTES ? [{ file, text: { mimeType: "text/plain", content } }] : [];
}

export class Run {
  readonly id = environment.TOUCHLINE_RUN_ID || randomBytes(6).toString("hex");
  #client: Client | undefined;
  #membership: Stream<v1.JoinRunResponse> | undefined;
  /** Reports go out one at a time and in order, while the runner goes on. */
  #queue: Promise<unknown> = Promise.resolve();
  readonly #kept = new Map<string, string>();
  readonly #warnings = new Set<string>();

  /** For the commands that open its traces, when the environment does not name the service. */
  #urlOption = "";
  #wasStopped = false;
  /** Of the client. */
  #outlivesRun = false;

  get isJoined(): boolean {
    return this.#membership !== undefined;
  }

  /**
   * Joins the run, and points this process's environment at its service, so that the tests' processes share that.
   * Without a `service`, that is the environment's or a private one.
   */
  async begin(runner: string, policy: string | undefined, stop: () => void, service?: Service): Promise<void> {
    const wanted = policy || environment.TOUCHLINE_TRACE || "retain-on-failure";
    if (!POLICIES.includes(wanted)) throw notOneOf("TOUCHLINE_TRACE", POLICIES, wanted);
    try {
      this.#client = await connect(service?.url, { token: service?.token });
      this.#urlOption = service && !environment.TOUCHLINE_URL ? ` --url ${service.url}` : "";
      const retention = wanted.replaceAll("-", "_") as v1.Retention;
      const run = { id: this.id, name: basename(process.cwd()), runner, retention };
      this.#membership = await this.#client.api.trace.joinRun({ run });
      void this.#awaitStop(this.#membership, stop);
      const { url, token } = await this.#client.address();
      Object.assign(process.env, { TOUCHLINE_URL: url }, token && { TOUCHLINE_TOKEN: token });
      const env = Object.entries(environment).filter(([name]) => !OWN_VARIABLES.test(name));
      // A worker's environment is not one to start the runner with.
      if (!environment.TOUCHLINE_COMMAND)
        this.#register({ folder: process.cwd(), env: Object.fromEntries(env), token });
    } catch (error) {
      this.#warn(error);
    }
  }

  async #awaitStop(membership: Stream<v1.JoinRunResponse>, stop: () => void): Promise<void> {
    for (let next = await membership.nextUnreferenced(); next; next = await membership.nextUnreferenced()) {
      this.#wasStopped ||= next.stop;
      if (next.stop) stop();
    }
  }

  #warn(error: unknown): void {
    if (!(error instanceof TouchlineError)) throw error;
    if (this.#warnings.size === 0) this.#warnings.add(`the run was not wholly recorded: ${error.message}`);
  }

  #send(report: (client: Client) => Promise<unknown>): void {
    const client = this.#membership && this.#client;
    if (client) this.#queue = this.#queue.then(() => report(client)).catch((error) => this.#warn(error));
  }

  #register(registration: object): void {
    this.#send(() => finish(addon.registerReruns(this.id, JSON.stringify(registration))));
  }

  /** The program and its arguments, by the test's id. */
  registerReruns(commands: Record<string, string[]>): void {
    this.#register({ commands });
  }

  announce(tests: Test[]): void {
    this.#send((client) => client.api.trace.reportTests({ runId: this.id, tests }));
  }

  reportStart(test: Test): void {
    this.#send((client) => client.api.trace.reportAttempt({ attempt: { runId: this.id, test, verdict: "running" } }));
  }

  reportEnd({ output, error, steps = [], files = [], ...ending }: Ending): void {
    const stepFiles = steps.flatMap(({ stack }) => stack.map(({ file }) => file));
    const wanted = ending.verdict === "skipped" ? [] : [ending.test.location?.file ?? "", ...files, ...stepFiles];
    this.#send(async (client) => {
      const sources = (await Promise.all([...new Set(wanted)].map(sourceOf))).flat();
      const { trace } = await client.api.trace.reportAttempt({
        attempt: { runId: this.id, ...ending, error: sendable(error) },
        output: output.map(({ stream, text }) => ({ stream, text: sendable(text) })),
        sources,
        steps: steps.map(stepMessage),
      });
      const name =
        [...(ending.test.suites ?? []), ending.test.name].join(" > ") +
        (ending.number > 0 ? ` (retry ${ending.number})` : "");
      if (trace) this.#kept.set(trace.id, `${trace.verdict}: ${name.replace(/\p{Cc}/gu, " ")}`);
      if (trace?.warning) this.#warnings.add(trace.warning);
    });
  }

  /** Resolves when all that has been reported has arrived. */
  async flush(): Promise<void> {
    await this.#queue;
  }

  /** Keeps the run from passing if this process exits with a failure, as for a file that could not be loaded. */
  answerForExit(hasFailed: () => boolean): void {
    this.#outlivesRun = true;
    process.prependListener("exit", (status) => {
      // Beyond that, it was stopped by a signal.
      if (this.#wasStopped || (status === 0 && !hasFailed()) || status > 128 || !this.#membership) return;
      const test = { id: "exit", name: "(outside the tests)" };
      const error = "The runner failed, though no test did. Its own output has the cause.";
      const attempt = { runId: this.id, test, verdict: "VERDICT_FAILED", error };
      this.#client?.callBlocking("touchline.v1.TraceService.ReportAttempt", { attempt, isFallback: true });
    });
  }

  /** Gives them once. */
  takeWarnings(): string[] {
    const lines = [...this.#warnings].map((warning) => `warning: ${warning}`);
    this.#warnings.clear();
    return lines;
  }

  /** Gives the text that says how to open the traces that were kept. */
  async end(): Promise<string> {
    this.#send(async (client) => {
      // A later attempt may have made a trace unwanted.
      for (const traceId of this.#kept.keys()) {
        await client.api.trace.getTrace({ traceId }).catch(() => this.#kept.delete(traceId));
      }
    });
    await this.#queue;
    this.#membership?.close();
    if (!this.#outlivesRun) await this.#client?.close();
    for (const name of ["TOUCHLINE_URL", "TOUCHLINE_TOKEN"]) {
      if (environment[name] === undefined) delete process.env[name];
    }
    const lines = [
      ...[...this.#kept].map(([id, what]) => `npx touchline trace show ${id}${this.#urlOption}  # ${what}`),
      ...this.takeWarnings(),
    ];
    return lines.length > 0 ? `\nTouchline traces:\n${lines.join("\n")}\n` : "";
  }
}
