// What a browser has beyond its elements.

import { types } from "node:util";
import {
  type ActionOptions,
  EMULATION,
  type Emulation,
  emulation,
  type FilePath,
  filePath,
  known,
  lookup,
  oneOrMore,
  source,
  type Text,
  toJson,
  type WaitOptions,
  waitTime,
} from "./arguments.js";
import type { Abortable } from "./channel.js";
import { decode, flag, type Init, integer, list, string, stringify } from "./codec.js";
import { outcome } from "./context.js";
import { type File, type Login, readLogin } from "./files.js";
import type * as v1 from "./generated/v1.js";
import { addon, finish } from "./native.js";
import { ExpectationError } from "./outcome.js";
import { gather } from "./paging.js";
import { Session } from "./session.js";

export interface NavigateOptions extends WaitOptions {
  waitUntil?: "commit" | "domcontentloaded" | "load";
}

export interface RouteOptions extends Abortable {
  method?: string;
  status?: number;
  headers?: Record<string, string>;
  body?: string | Uint8Array;
  json?: unknown;
  abort?: boolean;
}

export interface VerifyOptions extends WaitOptions {
  screenshot?: boolean;
  htmlDump?: boolean;
  overlay?: boolean;
}

const LOAD_STATES = { commit: "commit", domcontentloaded: "dom_content_loaded", load: "load" } as const;
const REACHED = {
  domcontentloaded: "performance.timing.domContentLoadedEventEnd > 0",
  load: "document.readyState == 'complete'",
};

/** A browser session. Calls go to its selected tab. */
export class Page extends Session {
  /** A relative URL starts from `baseUrl`. An HTTP error is a page like any other: see the `status`. */
  async goto(url: string, options: NavigateOptions = {}): Promise<v1.NavigateResponse> {
    return await this.#navigate({ url: this.context.absolute(url) }, options);
  }

  async goBack(options: NavigateOptions = {}): Promise<v1.NavigateResponse> {
    return await this.#navigate({ history: "back" }, options);
  }

  async goForward(options: NavigateOptions = {}): Promise<v1.NavigateResponse> {
    return await this.#navigate({ history: "forward" }, options);
  }

  async reload(options: NavigateOptions = {}): Promise<v1.NavigateResponse> {
    return await this.#navigate({ history: "reload" }, options);
  }

  #navigate(to: Init<v1.NavigateRequest>, options: NavigateOptions): Promise<v1.NavigateResponse> {
    const waiting = this.context.waiting(options, "waitUntil");
    const waitUntil = lookup("waitUntil", options.waitUntil ?? "load", LOAD_STATES);
    return this.api.page.navigate({ ...to, ...waiting, waitUntil }, options);
  }

  async url(options: WaitOptions = {}): Promise<string> {
    return await this.evaluate("location.href", undefined, options);
  }

  async title(options: WaitOptions = {}): Promise<string> {
    return await this.evaluate("document.title", undefined, options);
  }

  /** The document's markup. */
  async content(options: WaitOptions = {}): Promise<string> {
    return await this.locator("xpath=/*").first().html(options);
  }

  /** Waits until JavaScript gives something truthy. */
  async waitForFunction(script: string | (() => unknown), options: WaitOptions = {}): Promise<void> {
    await this.api.element.expect({ ...this.context.waiting(options), script: source(script) }, options);
  }

  async waitForLoadState(state: keyof typeof REACHED = "load", options: WaitOptions = {}): Promise<void> {
    await this.waitForFunction(lookup("state", state, REACHED), options);
  }

  /** Waits for the whole URL, with `*` for any characters, or for a RegExp in it. */
  async waitForURL(url: Text, options: WaitOptions = {}): Promise<void> {
    await this.api.element.expect({ ...this.context.waiting(options), url: this.context.urlMatch(url) }, options);
  }

  /** With popups, oldest first. */
  async tabs(options: Abortable = {}): Promise<v1.Tab[]> {
    return await gather(
      (paging) => this.api.page.listTabs(paging, known(options, "signal")),
      (page) => page.tabs,
    );
  }

  /** Opens a blank tab and selects it. */
  async openTab(options: Abortable = {}): Promise<v1.Tab> {
    return (await this.api.page.openTab({}, known(options, "signal"))).tab ?? decode("Tab", {});
  }

  /** Waits for the tab of that index, from 0, and makes it the one that calls go to. */
  async selectTab(index: number, options: WaitOptions = {}): Promise<v1.Tab> {
    return (
      (await this.api.page.selectTab({ ...this.context.waiting(options), index }, options)).tab ?? decode("Tab", {})
    );
  }

  /** Closes the selected tab. Its opener takes over, or else the newest. */
  async closeTab(options: Abortable = {}): Promise<void> {
    await this.api.page.closeTab({}, known(options, "signal"));
  }

  /** Answers the file chooser that is open. */
  async chooseFiles(files: File | readonly File[], options: ActionOptions = {}): Promise<v1.Outcome> {
    return await this.context.upload(undefined, files, options);
  }

  async downloads(options: Abortable = {}): Promise<v1.Download[]> {
    return await gather(
      (paging) => this.api.page.listDownloads(paging, known(options, "signal")),
      (page) => page.downloads,
    );
  }

  /** Saves a download once it is complete: by default the oldest that has not been saved, waiting for one. */
  async saveDownload(path: FilePath, options: WaitOptions & { downloadId?: string } = {}): Promise<v1.Download> {
    const request = { ...this.context.waiting(options, "downloadId"), downloadId: options.downloadId };
    const first = await this.#save<v1.ReadDownloadResponse>(
      "ReadDownload",
      { ...request, unread: !options.downloadId },
      path,
      options,
    );
    return first.download ?? decode("Download", {});
  }

  async pdf(path: FilePath, options: WaitOptions & { paper?: string; landscape?: boolean } = {}): Promise<void> {
    const waiting = this.context.waiting(options, "paper landscape");
    await this.#save("PrintPdf", { ...waiting, paper: options.paper, landscape: options.landscape }, path, options);
  }

  #save<Response>(rpc: string, request: object, path: FilePath, { signal }: Abortable): Promise<Response> {
    const method = `touchline.v1.PageService.${rpc}`;
    return this.context.channel.save(
      [method, `${rpc}Request`, `${rpc}Response`],
      request,
      filePath("path", path),
      signal,
    );
  }

  /** The cookies and local storage. `browser`'s `storageState` takes them, or the file at `path`. */
  async storageState(options: Abortable & { path?: FilePath } = {}): Promise<v1.StorageState> {
    const { path, signal } = known(options, "path signal");
    const state = (await this.api.page.getStorageState({}, options)).state ?? { cookies: [], origins: [] };
    if (path !== undefined)
      await finish(addon.saveLogin(stringify("StorageState", state), filePath("path", path)), signal);
    return state;
  }

  /** Replaces the cookies and local storage. */
  async setStorageState(state: Login, options: Abortable = {}): Promise<void> {
    const login = await readLogin("state", state, known(options, "signal").signal);
    await this.api.page.setStorageState({ state: login, clear: true }, options);
  }

  async cookies(options: Abortable = {}): Promise<v1.Cookie[]> {
    return (await this.api.page.getStorageState({ cookiesOnly: true }, known(options, "signal"))).state?.cookies ?? [];
  }

  async addCookies(cookies: readonly Init<v1.Cookie>[], options: Abortable = {}): Promise<void> {
    list("cookies", cookies);
    await this.api.page.setStorageState({ state: { cookies } }, known(options, "signal"));
  }

  /** Removes all, or those of that name or that this host would be sent. Returns their number. */
  async clearCookies(options: Abortable & { name?: string; host?: string } = {}): Promise<number> {
    const { name, host } = known(options, "name host signal");
    return (await this.api.page.clearCookies({ name, host }, options)).removed;
  }

  /** Those whose URL matches, as in `route`. */
  async requests(url = "", options: Abortable & { failedOnly?: boolean } = {}): Promise<v1.NetworkRequest[]> {
    const filter = { urlPattern: string("url", url), failedOnly: known(options, "failedOnly signal").failedOnly };
    return await gather(
      (paging) => this.api.page.listRequests({ ...paging, ...filter }, options),
      (page) => page.requests,
    );
  }

  /** With headers and bodies: by its id, or by a URL as in `route` and an `index` among those, by default -1. */
  async requestDetails(
    request: number | string = "",
    options: Abortable & { index?: number } = {},
  ): Promise<v1.GetRequestResponse> {
    const which =
      typeof request === "string"
        ? { urlPattern: request }
        : { id: integer("request", request, [0, Number.MAX_SAFE_INTEGER]) };
    return await this.api.page.getRequest({ ...which, index: known(options, "index signal").index }, options);
  }

  /** Answers or aborts requests. With `*` for any characters, the whole URL or path must match; without, a part. */
  async route(url: string, options: RouteOptions = {}): Promise<void> {
    const {
      method,
      status,
      headers,
      body,
      json,
      abort = false,
    } = known(options, "method status headers body json abort signal");
    if ([body !== undefined, json !== undefined, flag("abort", abort)].filter(Boolean).length > 1) {
      throw new TypeError("only one of body, json and abort can be given");
    }
    const needsType = json !== undefined && !Object.keys(headers ?? {}).some((name) => /^content-type$/i.test(name));
    const content = json === undefined ? (body ?? "") : toJson("json", json);
    const response = {
      status,
      headers: needsType ? { ...headers, "content-type": "application/json" } : headers,
      body: types.isUint8Array(content) ? content : Buffer.from(string("body", content)),
    };
    const route = { urlPattern: string("url", url), method, ...(abort ? { block: true } : { response }) };
    await this.api.page.addRoute({ route }, options);
  }

  /** Removes the routes that were added with this `url`, or all. */
  async unroute(url = "", options: Abortable = {}): Promise<void> {
    await this.api.page.removeRoutes({ urlPattern: string("url", url) }, known(options, "signal"));
  }

  /** Changes what is named, for all tabs. An empty string ends that override. */
  async emulate(options: Emulation & Abortable): Promise<v1.Outcome> {
    const { signal, ...wanted } = known(options, `${EMULATION} signal`);
    return await outcome(this.api.page.emulate({ emulation: emulation(wanted) }, { signal }));
  }

  /** The outer size. A browser that nobody sees takes it as its viewport. */
  async resizeWindow(width: number, height: number, options: Abortable = {}): Promise<v1.Outcome> {
    return await outcome(this.api.page.resizeWindow({ size: { width, height } }, known(options, "signal")));
  }

  /** Loads `url`, if there is one, and rejects with `ExpectationError` unless all expressions become truthy at once. */
  async verify(
    assertions: string | readonly string[],
    options: VerifyOptions & { url?: string } = {},
  ): Promise<v1.VerifyResponse> {
    const {
      url,
      screenshot = false,
      htmlDump,
      overlay = false,
      timeout,
    } = known(options, "url screenshot htmlDump overlay timeout signal");
    const request = {
      url: url && this.context.absolute(url),
      screenshot,
      htmlDump,
      overlay,
      timeout: waitTime(timeout),
    };
    const response = await this.api.page.verify({ ...request, assertions: oneOrMore(assertions) }, options);
    if (response.passed) return response;
    const actual = response.assertions.flatMap(({ passed, error }) => (passed ? [] : error)).join("; ");
    throw new ExpectationError(response.summary, { metadata: { expected: "truthy values", actual } });
  }

  async startPerformance(options: WaitOptions & { reload?: boolean } = {}): Promise<void> {
    await this.api.page.startPerformance(
      { ...this.context.waiting(options, "reload"), reload: options.reload },
      options,
    );
  }

  async stopPerformance(options: Abortable = {}): Promise<v1.PerformanceReport> {
    return (
      (await this.api.page.stopPerformance({}, known(options, "signal"))).report ?? decode("PerformanceReport", {})
    );
  }

  /** Of the recording, or with none of the page since it began to load. */
  async performance(options: Abortable = {}): Promise<v1.PerformanceReport> {
    return (await this.api.page.getPerformance({}, known(options, "signal"))).report ?? decode("PerformanceReport", {});
  }
}
