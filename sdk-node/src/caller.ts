// Who is making a call: the user's lines of code, and the test that is running. Traces show both.

import { isAbsolute, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";
import type { Init } from "./codec.js";
import type * as v1 from "./generated/v1.js";
import { traceContext } from "./trace-context.js";

export type Test = Init<v1.Test> & { id: string };

export type Site = Init<v1.CallSite> & { file: string; line: number };

interface Running {
  test: Test;
  number: number;
}

interface Runner {
  runId?: string | undefined;
  /** Outermost first. */
  running: Running[];
  /** For a runner that runs other code than the user wrote. */
  mapStack?: (stack: string) => string;
}

const MAX_FRAMES = 8;
/** Room for our own frames too. */
const STACK_DEPTH = 20;
const FRAME = /^\s*at (?:async )?(?:(.*?) \()?(.+?):(\d+):(\d+)\)?$/gm;

// A runner may load its set-up and the tests' copy of this module apart.
const shared = globalThis as { [key: symbol]: Runner | undefined };
const KEY = Symbol.for("touchline.runner");
shared[KEY] ??= { running: [] };
export const runner: Runner = shared[KEY];

/** Returns what ends it. */
export function beginAttempt(test: Test, number: number): () => void {
  const attempt = { test, number };
  runner.running.push(attempt);
  return () => {
    runner.running = runner.running.filter((other) => other !== attempt);
  };
}

/** Of tests that run at the same time, none can be told to be the caller. A subtest is within its parent. */
function currentAttempt(): Running | undefined {
  const last = runner.running.at(-1);
  const isWithin = ({ test }: Running) => test === last?.test || last?.test.id.startsWith(`${test.id} > `);
  return runner.running.every(isWithin) ? last : undefined;
}

export const isUsers = (file: string): boolean =>
  isAbsolute(file) && !file.startsWith(__dirname + sep) && !/[\\/]node_modules[\\/]/.test(file);

export function fileAt(place: string): string {
  if (place.startsWith("file:")) return fileURLToPath(place);
  // Mocha shortens the paths in an error's stack.
  return /^[^:<(]+\.\w+$/.test(place) ? resolve(place) : place;
}

/** The user's frames in the text of a stack. */
export function sitesIn(stack: string): Site[] {
  const sites = [...stack.matchAll(FRAME)].map(([, name = "", place = "", line, column]) => ({
    file: fileAt(place),
    line: Number(line),
    column: Number(column),
    function: name,
  }));
  return sites.filter(({ file }) => isUsers(file)).slice(0, MAX_FRAMES);
}

export function callSites(above: (...args: never[]) => unknown = callSites, frames = STACK_DEPTH): Site[] {
  const [depth, holder] = [Error.stackTraceLimit, { stack: "" }];
  Error.stackTraceLimit = frames;
  Error.captureStackTrace(holder, above);
  const stack = String(holder.stack);
  Error.stackTraceLimit = depth;
  return sitesIn(runner.mapStack?.(stack) ?? stack);
}

/** The JSON of a `Caller`. */
export function describeCaller(stack = callSites(), unrecorded?: boolean): string {
  const attempt = runner.runId && { runId: runner.runId, ...currentAttempt() };
  return JSON.stringify({ stack, attempt, unrecorded, ...traceContext() });
}
