// The reporter for Vitest 3 and later. It goes beside another reporter, and prints only how to open the traces.

import { fileURLToPath } from "node:url";
import type { UserConsoleLog } from "vitest";
import type { Reporter, TestCase, TestModule, TestSuite, Vitest } from "vitest/node";
import { isUsers, type Test } from "../caller.js";
import type * as v1 from "../generated/v1.js";
import { escapePattern, Run } from "./run.js";
import { failureStep } from "./tracker.js";
import { serviceFor } from "./wire.js";

const SETUP = fileURLToPath(new URL("vitest-setup.mjs", import.meta.url));

export interface Options {
  /** Which attempts keep their traces. By default `TOUCHLINE_TRACE`, or else "retain-on-failure". */
  trace?: string;
  /** The tests use selenium-webdriver, through the endpoint of a service that is running. */
  selenium?: boolean;
}

function namesOf(entity: TestCase | TestSuite): string[] {
  return [...(entity.parent.type === "suite" ? namesOf(entity.parent) : []), entity.name];
}

function testOf(test: TestCase): Test {
  const names = [test.module.relativeModuleId, ...namesOf(test)].map((name) => name.toWellFormed());
  const location = { file: test.module.moduleId, line: test.location?.line };
  return { id: test.id, name: names.at(-1), suites: names.slice(0, -1), location };
}

export default class TouchlineReporter implements Reporter {
  #vitest: Vitest | undefined;
  #run = new Run();
  #isStopping = false;
  readonly #output = new Map<string, v1.Output[]>();

  constructor(private readonly options: Options = {}) {}

  onInit(vitest: Vitest): void {
    this.#vitest = vitest;
    for (const { config } of vitest.projects) {
      if (!config.setupFiles.includes(SETUP)) config.setupFiles.unshift(SETUP);
    }
  }

  async onTestRunStart(): Promise<void> {
    this.#run = new Run();
    this.#isStopping = false;
    const { trace, selenium = false } = this.options;
    const stop = () => {
      this.#isStopping = true;
      void this.#vitest?.cancelCurrentRun("keyboard-input");
    };
    await this.#run.begin("Vitest", trace, stop, selenium ? serviceFor() : undefined);
    for (const project of this.#vitest?.projects ?? []) project.provide("touchline", { runId: this.#run.id, selenium });
  }

  onTestModuleCollected(module: TestModule): void {
    const tests = [...module.children.allTests()];
    this.#run.announce(tests.map(testOf));
    const { root, configFile } = this.#vitest?.vite.config ?? {};
    const command = (test: TestCase) => [
      ...[process.execPath, process.argv[1] ?? "", "run", module.moduleId, `--root=${root}`],
      ...(configFile ? [`--config=${configFile}`] : []),
      ...(module.project.name ? [`--project=${module.project.name}`] : []),
      // Only the configuration can give the reporter its options.
      ...(this.options.selenium ? [] : ["--reporter=default", `--reporter=${fileURLToPath(import.meta.url)}`]),
      `--testNamePattern=^ ?${namesOf(test).map(escapePattern).join("( | > )")}$`,
    ];
    this.#run.registerReruns(Object.fromEntries(tests.map((test) => [test.id, command(test)])));
  }

  onTestCaseReady(test: TestCase): void {
    if (!this.#isStopping) this.#run.reportStart(testOf(test));
  }

  onUserConsoleLog({ taskId, type, content }: UserConsoleLog): void {
    if (taskId) this.#output.set(taskId, [...(this.#output.get(taskId) ?? []), { stream: type, text: content }]);
  }

  /** Vitest tells of a test's retries only here, with the errors of all of them in one list. */
  onTestCaseResult(test: TestCase): void {
    const [{ state, errors = [] }, { retryCount = 0, duration = 0 } = {}] = [test.result(), test.diagnostic()];
    // Vitest calls a test that it has cut short skipped. With no report, the service calls it interrupted.
    if (state === "pending" || (state === "skipped" && this.#isStopping)) return;
    const texts = errors.map((error) => error.stack ?? error.message);
    const steps = errors.map((error) =>
      failureStep(
        error,
        error.stacks?.filter(({ file }) => isUsers(file)).map(({ file, line }) => ({ file, line })),
      ),
    );
    const hasOneEach = texts.length === retryCount + Number(state === "failed");
    for (let number = 0; number <= retryCount; number++) {
      const verdict = number < retryCount ? "failed" : state;
      const error = verdict !== "failed" ? "" : hasOneEach ? (texts[number] ?? "") : texts.join("\n\n");
      const output = this.#output.get(test.id) ?? [];
      this.#run.reportEnd({
        test: testOf(test),
        number,
        verdict,
        error,
        duration: duration / (retryCount + 1),
        output,
        steps:
          verdict === "failed" && this.options.selenium ? steps.slice(...(hasOneEach ? [number, number + 1] : [])) : [],
      });
    }
    this.#output.delete(test.id);
  }

  /** A file that cannot be loaded, or whose hook throws, has failed with no test to show for it. */
  onTestModuleEnd(module: TestModule): void {
    const errors = [module, ...module.children.allSuites()].flatMap((suite) => suite.errors());
    this.#reportStray(module.id, [module.relativeModuleId], errors);
  }

  #reportStray(id: string, suites: string[], errors: readonly { stack?: string; message: string }[]): void {
    if (errors.length === 0) return;
    const test = { id, name: "(outside the tests)", suites };
    const error = errors.map((each) => each.stack ?? each.message).join("\n\n");
    this.#run.reportEnd({ test, number: 0, verdict: "failed", error, duration: 0, output: [] });
  }

  async onTestRunEnd(_: unknown, unhandled: readonly { stack?: string; message: string }[]): Promise<void> {
    this.#reportStray("unhandled", [], unhandled);
    this.#output.clear();
    const text = await this.#run.end();
    if (text) this.#vitest?.logger.log(text);
  }
}
