// What a session can do on every platform.

import {
  type ActionOptions,
  type FilePath,
  filePath,
  known,
  oneOrMore,
  type WaitOptions,
  waitTime,
} from "./arguments.js";
import type { Abortable, Rpc, Stream } from "./channel.js";
import { decode, flag, isObject, mistyped, notOneOf, string } from "./codec.js";
import { type Context, outcome, type ScreenshotOptions } from "./context.js";
import { attachment } from "./files.js";
import type { Api } from "./generated/api.js";
import { SessionGoneError } from "./generated/errors.js";
import { MESSAGES } from "./generated/schema.js";
import type * as v1 from "./generated/v1.js";
import { Keyboard, Mouse } from "./input.js";
import { Scope } from "./locator.js";
import { gather } from "./paging.js";

export type EventKind = Exclude<keyof v1.Event, "tabId">;

export interface ViewOptions {
  /** Leave out what is not on screen. */
  viewportOnly?: boolean;
  /** On a native screen, also the elements that only hold others. */
  containers?: boolean;
}

export interface SnapshotOptions extends WaitOptions, ViewOptions {
  /** Only the lines that contain this text. */
  find?: string;
  /** Where a cut snapshot said to continue. */
  cursor?: string;
  /** 0 lifts the budget. */
  maxChars?: number;
}

const EVENT_KINDS = Object.entries(MESSAGES.Event ?? {}).flatMap(([name, [, , oneof]]) => (oneof ? [name] : []));

/** One isolated user of one platform. */
export class Session extends Scope implements AsyncDisposable {
  /** The session as it was opened. */
  readonly info: v1.Session;
  /** Every RPC, with this session's id filled in. */
  readonly api: Api;
  readonly keyboard: Keyboard;
  readonly mouse: Mouse;

  /** @internal */
  constructor(context: Context, info: v1.Session) {
    super(context);
    this.info = info;
    this.api = context.api;
    this.keyboard = new Keyboard(context);
    this.mouse = new Mouse(context);
  }

  /** For each wait that names none. Undefined leaves it to the service. */
  setDefaultTimeout(timeout: number | undefined): void {
    this.context.defaultTimeout = waitTime(timeout);
  }

  /** The UI as text, one node a line. */
  async snapshot(options: SnapshotOptions = {}): Promise<v1.SnapshotResponse> {
    const waiting = this.context.waiting(options, "find cursor maxChars viewportOnly containers");
    const { find, cursor, maxChars, viewportOnly, containers } = options;
    return await this.api.element.snapshot({ ...waiting, find, cursor, maxChars, viewportOnly, containers }, options);
  }

  /** A native screen's elements or a page's controls, each with the selectors that find it alone, best first. */
  async selectors(options: Abortable & ViewOptions = {}): Promise<v1.ElementSelectors[]> {
    const { viewportOnly, containers } = known(options, "viewportOnly containers signal");
    return await gather(
      (paging) => this.api.element.listSelectors({ ...paging, viewportOnly, containers }, options),
      (page) => page.elements,
    );
  }

  /** What changed since the last report or plain snapshot. */
  async changes(options: Abortable & { maxChars?: number } = {}): Promise<v1.Changes> {
    const { maxChars } = known(options, "maxChars signal");
    return (await this.api.element.getChanges({ maxChars }, options)).changes ?? decode("Changes", {});
  }

  async screenshot(options: ScreenshotOptions & { fullPage?: boolean } = {}): Promise<Buffer> {
    const fullPage = flag("fullPage", options?.fullPage ?? false) || undefined;
    return await this.context.screenshot({ fullPage }, options, "fullPage");
  }

  /**
   * Runs JavaScript in a page or a webview. A function is called with `argument`, and a promise is awaited.
   * Values go as JSON.
   */
  async evaluate<Result = unknown, Argument = undefined>(
    script: string | ((argument: Argument) => Result | Promise<Result>),
    argument?: Argument,
    options: WaitOptions = {},
  ): Promise<Result> {
    return await this.context.evaluate(undefined, script, argument, options);
  }

  /** Sets each selector's field in order: text fills it or chooses an option, and a boolean checks or unchecks it. */
  async fillForm(
    fields: Readonly<Record<string, string | boolean>>,
    options: ActionOptions & { secret?: boolean } = {},
  ): Promise<v1.Outcome> {
    if (!isObject(fields)) throw mistyped("fields", "an object", fields);
    const entries = Object.entries(fields).map(([selector, content]) => ({
      locator: { selector },
      secret: options.secret,
      ...(typeof content === "boolean" ? { checked: content } : { value: string(selector, content) }),
    }));
    return await outcome(
      this.api.element.fillForm({ ...this.context.acting(options, "secret"), fields: entries }, options),
    );
  }

  /** Waits for an alert, confirm or prompt, and accepts it. `text` answers a prompt. */
  async acceptDialog(text?: string, options: WaitOptions = {}): Promise<v1.Dialog> {
    const request = { ...this.context.waiting(options), accept: true, text };
    return (await this.api.page.answerDialog(request, options)).dialog ?? decode("Dialog", {});
  }

  async dismissDialog(options: WaitOptions = {}): Promise<v1.Dialog> {
    return (await this.api.page.answerDialog(this.context.waiting(options), options)).dialog ?? decode("Dialog", {});
  }

  /** Those of that level and above, and uncaught errors. On a phone, the device's log. */
  async consoleMessages(
    options: Abortable & { level?: v1.ConsoleLevel; contains?: string } = {},
  ): Promise<v1.ConsoleMessage[]> {
    const { level, contains } = known(options, "level contains signal");
    return await gather(
      (paging) => this.api.page.listConsoleMessages({ ...paging, level, contains }, options),
      (page) => page.messages,
    );
  }

  /** The events from now on: all, or those of some kinds, such as "console". `timeout` is the wait for each. */
  async events(kinds: EventKind | readonly EventKind[] = [], options: WaitOptions = {}): Promise<Stream<v1.Event>> {
    const wanted = oneOrMore(kinds);
    for (const kind of wanted)
      if (!EVENT_KINDS.includes(string("kinds", kind))) throw notOneOf("kinds", EVENT_KINDS, kind);
    const wait = waitTime(known(options, "timeout signal").timeout);
    const names = wanted.map((kind) => kind.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`));
    const responses = await this.api.session.watchEvents({ kinds: names }, options);
    return responses.select(({ event }) => event ?? decode<v1.Event>("Event", {}), wait);
  }

  /** What has been recorded so far, as a zip. A path that ends in .har, .webm, .md, .py or .mjs gives that. */
  async saveTrace(path: FilePath, options: Abortable = {}): Promise<void> {
    const rpc: Rpc = ["touchline.v1.TraceService.ExportTrace", "ExportTraceRequest", "ExportTraceResponse"];
    await this.context.channel.save(rpc, {}, filePath("path", path), known(options, "signal").signal);
  }

  /** Adds text or bytes to the trace. Their type is by default guessed from `name`. */
  async attach(
    name: string,
    body: string | Uint8Array,
    options: Abortable & { mimeType?: string } = {},
  ): Promise<void> {
    const attachments = [attachment(name, body, known(options, "mimeType signal").mimeType)];
    await this.api.trace.addToTrace({ attachments }, options);
  }

  /** One that has gone already counts as closed. */
  async close(): Promise<void> {
    await this.end({});
  }

  /** @internal */
  protected async end(request: { detach?: boolean }): Promise<void> {
    await this.api.session.closeSession(request).catch((error) => {
      if (!(error instanceof SessionGoneError)) throw error;
    });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.close();
  }
}
