// The reporter for Jest with selenium-webdriver. It holds the run open, and `jest-setup` follows the tests.

import { without } from "./command.js";
import { tracker } from "./tracker.js";

interface Config {
  testPathPatterns?: { patterns: string[] };
  nonFlagArgs?: string[];
}

class TouchlineReporter {
  constructor(
    private readonly config: Config,
    private readonly options: { trace?: string } = {},
  ) {}

  onRunStart(): Promise<void> {
    const paths = [...(this.config.testPathPatterns?.patterns ?? []), ...(this.config.nonFlagArgs ?? [])];
    const filters = ["--testNamePattern", "-t", "--testPathPattern", "--testPathPatterns", "--shard"];
    const modes = ["--watch", "--watchAll", "--onlyChanged", "-o", "--onlyFailures", "-f", "--runTestsByPath"];
    const command = without(without(tracker.command, filters), modes, 0).filter((it) => !paths.includes(it));
    return tracker.begin({ name: "Jest", trace: this.options.trace, command });
  }

  /** A file that cannot be loaded has failed with no test to show for it. */
  onTestFileResult({ path }: { path: string }, { testExecError }: { testExecError?: unknown }): void {
    if (testExecError) tracker.fail(testExecError, { file: path });
  }

  onRunComplete(): Promise<void> {
    return tracker.end();
  }
}

export = TouchlineReporter;
