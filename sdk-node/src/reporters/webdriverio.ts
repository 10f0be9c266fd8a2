// The service for WebdriverIO, with Mocha, Jasmine or Cucumber: `services: [[TouchlineService, {}]]`.

import { existsSync, realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { inspect, stripVTControlCharacters } from "node:util";
import { callSites, fileAt, type Site } from "../caller.js";
import { exactly, without } from "./command.js";
import { type PickleStep, type Scenario, Scenarios } from "./frameworks/cucumber.js";
import { followJasmine, type Jasmine } from "./frameworks/jasmine.js";
import { followMocha } from "./frameworks/mocha.js";
import { now } from "./run.js";
import { type Setup, tracker, worker } from "./tracker.js";
import { CALLER_HEADER, hubAt, label, requireOfProject } from "./wire.js";

interface Connection {
  protocol?: string;
  hostname?: string;
  port?: number;
  path?: string;
  key?: string;
  headers?: Record<string, string>;
}

interface Config extends Connection {
  framework?: unknown;
  /** From the launcher to a worker. */
  touchlineWorker?: typeof worker;
  transformRequest?: (request: RequestInit) => RequestInit;
}

interface Browser {
  sessionId: string;
  options: Connection;
  capabilities: { webSocketUrl?: unknown };
  instances?: string[];
  getInstance(name: string): Browser;
}

interface Assertion {
  matcherName: string;
  expectedValue?: unknown;
  result: { pass: boolean; message(): string };
}

export interface Options {
  /** Which attempts keep their traces. By default `TOUCHLINE_TRACE`, or else "retain-on-failure". */
  trace?: string;
}

declare const jasmine: Jasmine;

const TELLING_TIME = 5000;
const OUR_SOCKET = /\/se\/bidi\?key=/;
const FILTERS = ["--spec", "--suite", "--shard", "--mochaOpts.grep", "--jasmineOpts.grep", "--cucumberOpts.name"];
const urlOf = ({ protocol = "http", hostname = "127.0.0.1", port, path = "/" }: Connection) =>
  `${protocol}://${hostname}${port ? `:${port}` : ""}${path.replace(/\/$/, "")}`;
const rerun = (spec: string, filter: string) => [
  ...without(tracker.command, FILTERS, Infinity),
  `--spec=${spec}`,
  filter,
];

export class TouchlineService {
  readonly #setup: Setup;
  readonly #scenarios = new Scenarios((place, pattern) => rerun(place, `--cucumberOpts.name=${pattern}`));
  readonly #hasVariants: boolean;
  /** By the worker's id, which a retry of its files keeps. */
  readonly #starts = new Map<string, number>();
  #config: Config = {};
  #browsers: Browser[] = [];
  /** Of the user's latest command. The commands that it leads to have none of the user's frames. */
  #stack: Site[] = [];
  #told: string | undefined;
  #assertion: { began: number; stack: Site[] } | undefined;

  constructor(options: Options = {}, capabilities?: unknown, config: Config = {}) {
    this.#hasVariants = Array.isArray(capabilities) && capabilities.length > 1;
    const bearer = Object.entries(config.headers ?? {}).find(([name]) => /^authorization$/i.test(name))?.[1];
    const hub = hubAt(urlOf(config), config.key ?? bearer?.match(/^Bearer (.*)/)?.[1]);
    this.#setup = { name: "WebdriverIO", hub, trace: options.trace };
  }

  onPrepare(): Promise<void> {
    return tracker.begin(this.#setup);
  }

  onWorkerStart(id: string, capabilities: Record<string, unknown>, _specs: unknown, config: Config): void {
    const retry = this.#starts.get(id) ?? 0;
    this.#starts.set(id, retry + 1);
    // Its id starts with the place of its capabilities.
    const variant = `${capabilities.browserName || capabilities.platformName || "capabilities"} [${id.split("-")[0]}]`;
    config.touchlineWorker = { variant: this.#hasVariants ? variant : "", retry };
  }

  onComplete(): Promise<void> {
    return tracker.end();
  }

  async beforeSession(config: Config): Promise<void> {
    this.#config = config;
    Object.assign(worker, config.touchlineWorker);
    const { transformRequest = (request: RequestInit) => request } = config;
    config.transformRequest = (request) => {
      const [value, headers] = [this.#label(), new Headers(request.headers)];
      if (value) headers.set(CALLER_HEADER, value);
      return transformRequest({ ...request, headers });
    };
    if (config.framework === "mocha") {
      const mocha = createRequire(this.#adapter())("mocha");
      followMocha(mocha, this.#setup, (file, names) => rerun(file, `--mochaOpts.grep=${exactly(names)}`));
    }
    await tracker.begin(this.#setup);
  }

  /** Its package exports nothing that `require` could resolve. */
  #adapter(): string {
    const places = requireOfProject.resolve.paths("@wdio/mocha-framework") ?? [];
    const found = places.map((place) => join(place, "@wdio/mocha-framework/package.json")).find(existsSync);
    return found ? realpathSync(found) : join(process.cwd(), "package.json");
  }

  before(_capabilities: unknown, [spec = ""]: string[], browser: Browser): void {
    this.#browsers = browser.instances?.map((name) => browser.getInstance(name)) ?? [browser];
    if (this.#config.framework !== "jasmine") return;
    const file = fileAt(spec);
    followJasmine(jasmine, this.#setup, (_, names) => rerun(file, `--jasmineOpts.grep=${exactly(names)}`), file);
  }

  /** `result` is an error if the files could not be loaded. */
  after(result: unknown, _capabilities: unknown, [spec = ""]: string[]): void {
    if (result instanceof Error) tracker.fail(result, { file: fileAt(spec) });
  }

  afterSession(): Promise<void> {
    return tracker.end();
  }

  /** What WebdriverIO does for itself outside the tests is no step of any. */
  #label(): string | undefined {
    return label(this.#config.path ?? "", this.#stack, !tracker.isInTest && this.#stack.length === 0);
  }

  /** A command on the BiDi socket has no headers, so the service hears of its caller beforehand. */
  async beforeCommand(): Promise<void> {
    const stack = callSites();
    if (stack.length > 0) this.#stack = stack;
    const value = this.#label();
    if (!value || value === this.#told) return;
    this.#told = value;
    const tell = ({ options, sessionId }: Browser) => {
      const request = { method: "POST", body: decodeURIComponent(value), signal: AbortSignal.timeout(TELLING_TIME) };
      return fetch(`${urlOf(options)}/session/${sessionId}/touchline/caller`, request).then((it) => it.text());
    };
    await Promise.allSettled(
      this.#browsers.filter((it) => OUR_SOCKET.test(`${it.capabilities.webSocketUrl}`)).map(tell),
    );
  }

  afterTest(): void {
    this.#stack = [];
  }

  beforeAssertion(): void {
    const stack = callSites();
    if (stack.length > 0) this.#stack = stack;
    this.#assertion = { began: now(), stack: this.#stack };
  }

  afterAssertion({ matcherName, expectedValue, result }: Assertion): void {
    if (!this.#assertion) return;
    // Only the message tells of `.not`. `pass` is whether the matcher matched.
    const message = stripVTControlCharacters(result.message());
    const isNegated = /^Expect .* not to /m.test(message);
    const detail = `${isNegated ? "not." : ""}${matcherName}(${expectedValue === undefined ? "" : inspect(expectedValue)})`;
    const error = result.pass === isNegated ? message : "";
    tracker.step({ title: "Expect", detail, ...this.#assertion, ended: now(), error, isAssertion: true });
    this.#assertion = undefined;
  }

  beforeScenario(scenario: Scenario): void {
    this.#scenarios.start(scenario);
  }

  beforeStep(): void {
    this.#scenarios.startStep();
  }

  afterStep(step: PickleStep, _scenario: unknown, { error }: { error?: string }): void {
    this.#scenarios.endStep(step, error ?? "");
  }

  afterScenario(scenario: Scenario): void {
    this.#scenarios.finish(scenario);
    this.#stack = [];
  }
}
