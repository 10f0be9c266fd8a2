// The addon, and the way from its jobs to promises.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { failure } from "./outcome.js";

export interface Job {
  /** `done` gets whether it succeeded, and the JSON of its result or its error. */
  start(done: (outcome: [boolean, string]) => void): void;
  startUnreferenced(done: (outcome: [boolean, string]) => void): void;
  block(milliseconds: number): void;
  cancel(): void;
}

export interface NativeStream {
  send(request: string): Job;
  end(): Job;
  next(milliseconds?: number): Job;
  cancel(): void;
}

export interface Connection {
  open(): Job;
  address(): Job;
  call(method: string, request: string, caller: string): Job;
  stream(method: string): NativeStream;
  save(method: string, request: string, caller: string, path: string): Job;
  verify(plan: string): Job;
  close(): Job;
}

interface Addon {
  VERSION: string;
  Connection: new (
    url: string | undefined,
    token: string | undefined,
    program: string,
    environment: Record<string, string>,
  ) => Connection;
  registerReruns(runId: string, registration: string): Job;
  loadLogin(path: string): Job;
  saveLogin(state: string, path: string): Job;
}

const system = `${process.platform}-${process.arch}`;
const file = join(__dirname, `addon.${system}.node`);
if (!existsSync(file)) {
  throw new Error(`this package of Touchline was not built for ${system}; install it from its git URL or its folder`);
}

export const addon: Addon = require(file);
export const program: string = join(__dirname, "bin", process.platform === "win32" ? "touchline.exe" : "touchline");

/** An abort gives the job up, and with it its RPC. */
export async function finish(job: Job, signal?: AbortSignal): Promise<unknown> {
  if (signal !== undefined && typeof signal?.addEventListener !== "function") {
    throw new TypeError("signal must be an AbortSignal");
  }
  signal?.throwIfAborted();
  const outcome = await new Promise<[boolean, string] | undefined>((resolve) => {
    const abort = () => {
      job.cancel();
      resolve(undefined);
    };
    signal?.addEventListener("abort", abort, { once: true });
    job.start((outcome) => {
      signal?.removeEventListener("abort", abort);
      resolve(outcome);
    });
  });
  if (!outcome) throw signal?.reason;
  // Made here and not in the callback, so that its stack shows the caller.
  if (!outcome[0]) throw failure(outcome[1]);
  return JSON.parse(outcome[1]);
}
