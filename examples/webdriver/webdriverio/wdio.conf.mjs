// WebdriverIO: `npx wdio`.

import { TouchlineService } from "touchline/reporters/webdriverio";

const hub = new URL(process.env.SELENIUM_REMOTE_URL);

export const config = {
  hostname: hub.hostname,
  port: Number(hub.port),
  path: hub.pathname,
  user: hub.username,
  key: hub.password,
  services: [[TouchlineService, {}]],

  capabilities: [{ browserName: "chrome" }],
  baseUrl: process.env.APP_URL,
  specs: ["./*.spec.mjs"],
  framework: "mocha",
  mochaOpts: { timeout: 60_000 },
  logLevel: "warn",
};
