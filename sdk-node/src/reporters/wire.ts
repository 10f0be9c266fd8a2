// Labels a WebDriver client's requests with the test and the line of code that they come from.

import { AsyncLocalStorage } from "node:async_hooks";
import { createRequire } from "node:module";
import { join } from "node:path";
import { callSites, describeCaller, runner, type Site } from "../caller.js";
import type { Service } from "./run.js";

export const CALLER_HEADER = "touchline-caller";
const HUB_PATH = /\/wd\/hub(\/|$)/;
const DEFAULT_URL = "http://127.0.0.1:7420";
/** Proxies refuse much longer headers. */
const MAX_HEADER_CHARS = 6000;

/** A client sends a command long after the user's line has returned. */
export const origin = new AsyncLocalStorage<Site[]>();
/** The user's files that commands have come from. */
export const files = new Set<string>();
/** The project's own copy of a package. */
export const requireOfProject: NodeJS.Require = createRequire(join(process.cwd(), "package.json"));

/** Has `around` called in place of a method. */
export function wrap<This, Args extends unknown[], Result>(
  owner: object,
  method: string,
  around: (self: This, args: Args, proceed: (...args: Args) => Result) => Result,
): void {
  const methods = owner as Record<string, (this: This, ...args: Args) => Result>;
  const original = methods[method];
  if (!original) return;
  methods[method] = function (...args) {
    return around(this, args, (...given) => original.apply(this, given));
  };
}

/** The service behind a WebDriver URL, with the token that is its password. */
export function hubAt(url: string | undefined, password?: string): Service | undefined {
  const parsed = url && URL.canParse(url) ? new URL(url) : undefined;
  if (!parsed || !HUB_PATH.test(parsed.pathname)) return undefined;
  return { url: parsed.origin, token: password || decodeURIComponent(parsed.password) || undefined };
}

export function serviceFor(hub = hubAt(process.env.SELENIUM_REMOTE_URL)): Service {
  const { TOUCHLINE_URL: url, TOUCHLINE_TOKEN: token } = process.env;
  return { url: url || hub?.url || DEFAULT_URL, token: token || (!url || url === hub?.url ? hub?.token : undefined) };
}

/** The header's value, if a run has been joined and the path is an endpoint's. */
export function label(path: string, stack = origin.getStore() ?? [], unrecorded?: boolean): string | undefined {
  if (!runner.runId || !HUB_PATH.test(path)) return undefined;
  for (const { file } of stack) files.add(file);
  const encoded = (sites: Site[]) => encodeURIComponent(describeCaller(sites, unrecorded));
  return [stack, stack.slice(0, 1)].map(encoded).find((text) => text.length <= MAX_HEADER_CHARS);
}

/** Runs `work` as coming from `stack`. With none of the user's frames, it comes from where its parent did. */
export function comingFrom<T>(stack: Site[], work: () => T): T {
  return stack.length > 0 ? origin.run(stack, work) : work();
}

/** For selenium-webdriver, if the project has it. */
export function labelSelenium(): void {
  let modules: [{ WebDriver: { prototype: object } }, { HttpClient: { prototype: object } }];
  try {
    modules = [requireOfProject("selenium-webdriver"), requireOfProject("selenium-webdriver/http")];
  } catch {
    return;
  }
  const [{ WebDriver }, { HttpClient }] = modules;
  for (const method of ["execute", "wait"]) {
    wrap(WebDriver.prototype, method, (_, args, proceed) => comingFrom(callSites(), () => proceed(...args)));
  }
  type Client = { options_?: { path?: string } };
  wrap<Client, [{ headers: Map<string, string> }], unknown>(HttpClient.prototype, "send", (client, [request], send) => {
    const value = label(client.options_?.path ?? "");
    if (value) request.headers.set(CALLER_HEADER, value);
    return send(request);
  });
}
