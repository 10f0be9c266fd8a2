// What all reporters do. A fault in reporting is told once, and never fails the run.

import { randomBytes } from "node:crypto";
import { readFile } from "node:fs/promises";
import { basename } from "node:path";
import { stripVTControlCharacters } from "node:util";
import type { Test } from "../caller.js";
import type { Stream } from "../channel.js";
import { type Client, connect } from "../client.js";
import { notOneOf } from "../codec.js";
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
}

const POLICIES = Object.keys(ENUMS.Retention ?? {})
  .slice(1)
  .map((name) => name.replaceAll("_", "-"));
const MAX_TEXT_CHARS = 200_000;
const OWN_VARIABLES = /^(TOUCHLINE_RUN_ID|TOUCHLINE_NODE_TEST|NODE_TEST_CONTEXT|VITEST.*)$/;
/** As it was before any run shared its service through it. */
const environment = { ...process.env };

const sendable = (text: string) => stripVTControlCharacters(text).slice(-MAX_TEXT_CHARS).toWellFormed();

export const escapePattern = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");

export class Run {
  readonly id = environment.TOUCHLINE_RUN_ID || randomBytes(6).toString("hex");
  #client: Client | undefined;
  #membership: Stream<v1.JoinRunResponse> | undefined;
  /** Reports go out one at a time and in order, while the runner goes on. */
  #queue: Promise<unknown> = Promise.resolve();
  readonly #kept = new Map<string, string>();
  readonly #warnings = new Set<string>();

  /** Joins the run, and points this process's environment at its service, so that the tests' processes share that. */
  async begin(runner: string, policy: string | undefined, stop: () => void): Promise<void> {
    const wanted = policy || environment.TOUCHLINE_TRACE || "retain-on-failure";
    if (!POLICIES.includes(wanted)) throw notOneOf("TOUCHLINE_TRACE", POLICIES, wanted);
    try {
      this.#client = await connect();
      const retention = wanted.replaceAll("-", "_") as v1.Retention;
      const run = { id: this.id, name: basename(process.cwd()), runner, retention };
      this.#membership = await this.#client.api.trace.joinRun({ run });
      void this.#awaitStop(this.#membership, stop);
      const { url, token } = await this.#client.address();
      Object.assign(process.env, { TOUCHLINE_URL: url }, token && { TOUCHLINE_TOKEN: token });
      const env = Object.entries(environment).filter(([name]) => !OWN_VARIABLES.test(name));
      this.#register({ folder: process.cwd(), env: Object.fromEntries(env) });
    } catch (error) {
      this.#warn(error);
    }
  }

  async #awaitStop(membership: Stream<v1.JoinRunResponse>, stop: () => void): Promise<void> {
    for (let next = await membership.nextUnreferenced(); next; next = await membership.nextUnreferenced()) {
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

  reportEnd({ output, error, ...ending }: Ending): void {
    const file = ending.test.location?.file;
    this.#send(async (client) => {
      const content = file && ending.verdict !== "skipped" && (await readFile(file).catch(() => undefined));
      const { trace } = await client.api.trace.reportAttempt({
        attempt: { runId: this.id, ...ending, error: sendable(error) },
        output: output.map(({ stream, text }) => ({ stream, text: sendable(text) })),
        sources: content ? [{ file, text: { mimeType: "text/plain", content } }] : [],
      });
      const name =
        [...(ending.test.suites ?? []), ending.test.name].join(" > ") +
        (ending.number > 0 ? ` (retry ${ending.number})` : "");
      if (trace) this.#kept.set(trace.id, `${trace.verdict}: ${name.replace(/\p{Cc}/gu, " ")}`);
      if (trace?.warning) this.#warnings.add(trace.warning);
    });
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
    await this.#client?.close();
    for (const name of ["TOUCHLINE_URL", "TOUCHLINE_TOKEN"]) {
      if (environment[name] === undefined) delete process.env[name];
    }
    const lines = [
      ...[...this.#kept].map(([id, what]) => `npx touchline trace show ${id}  # ${what}`),
      ...[...this.#warnings].map((warning) => `warning: ${warning}`),
    ];
    return lines.length > 0 ? `\nTouchline traces:\n${lines.join("\n")}\n` : "";
  }
}
