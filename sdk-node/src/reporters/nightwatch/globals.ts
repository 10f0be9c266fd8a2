// The plugin's hooks, where Nightwatch looks for them.

import { join } from "node:path";
import { tracker, worker } from "../tracker.js";
import { hubAt } from "../wire.js";

interface Server {
  host?: string;
  port?: number;
  ssl?: boolean;
  default_path_prefix?: string;
  access_key?: string;
}

interface Cucumber {
  require?: string | string[];
  import?: string | string[];
  feature_path?: string | string[];
}

interface Settings {
  testEnv?: string;
  webdriver?: Server;
  test_runner?: { type?: string; options?: Cucumber };
}

function begin({ webdriver = {}, testEnv = "default" }: Settings): Promise<void> {
  worker.variant = testEnv === "default" ? "" : testEnv;
  const { ssl, host = "127.0.0.1", port, default_path_prefix: path = "", access_key: key } = webdriver;
  return tracker.begin({ name: "Nightwatch", hub: hubAt(`http${ssl ? "s" : ""}://${host}:${port}${path}`, key) });
}

export function before(settings: Settings): Promise<void> {
  const options = settings.test_runner?.type === "cucumber" ? settings.test_runner.options : undefined;
  // Which of the two counts depends on `enable_esm`.
  for (const key of ["require", "import"] as const) {
    if (options) options[key] = [join(__dirname, "cucumber.js"), options[key] ?? []].flat();
  }
  return begin(settings);
}

export const beforeChildProcess = begin;
export const after = (): Promise<void> => tracker.end();
export const afterChildProcess = after;
