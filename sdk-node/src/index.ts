/// <reference lib="esnext.disposable" preserve="true" />
/// <reference types="node" preserve="true" />

import { addon } from "./native.js";
import { followNodeTests } from "./reporters/node-tests.js";

export type { ActionOptions, Emulation, WaitOptions } from "./arguments.js";
export * as by from "./by.js";
export { type Abortable, Stream } from "./channel.js";
export {
  type BrowserOptions,
  Client,
  type ConnectOptions,
  connect,
  type DesktopOptions,
  type MobileOptions,
  type PlanOptions,
  type SessionOptions,
} from "./client.js";
export type { Init } from "./codec.js";
export { Desktop } from "./desktop.js";
export { expect, type LocatorAssertions, type PageAssertions } from "./expect.js";
export { TouchlineError } from "./failure.js";
export type { Api } from "./generated/api.js";
export * from "./generated/errors.js";
export type * as v1 from "./generated/v1.js";
export type { Keyboard, Mouse } from "./input.js";
export { Locator, Scope } from "./locator.js";
export { ExpectationError } from "./outcome.js";
export { Page, type VerifyOptions } from "./page.js";
export { Phone } from "./phone.js";
export { Session } from "./session.js";

export const version: string = addon.VERSION;

followNodeTests();
