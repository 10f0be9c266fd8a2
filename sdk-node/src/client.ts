// Connecting, and opening sessions.

import {
  app,
  EMULATION,
  type Emulation,
  emulation,
  type FilePath,
  filePath,
  known,
  oneOrMore,
  type Size,
  size,
  toJson,
  waitTime,
} from "./arguments.js";
import { type Abortable, Channel } from "./channel.js";
import { decode, type Init, isObject, mistyped, string, stringify } from "./codec.js";
import { Context } from "./context.js";
import { Desktop, type LaunchOptions, launching } from "./desktop.js";
import { type Login, readLogin } from "./files.js";
import { Api } from "./generated/api.js";
import { MESSAGES } from "./generated/schema.js";
import type * as v1 from "./generated/v1.js";
import { addon, type Connection, finish, program } from "./native.js";
import { Page, type VerifyOptions } from "./page.js";
import { gather } from "./paging.js";
import { Phone } from "./phone.js";

export interface ConnectOptions extends Abortable {
  /** By default `TOUCHLINE_TOKEN`, or for a service on this machine the one in its token file. */
  token?: string | undefined;
}

export interface SessionOptions extends Abortable {
  /** The default for each of the session's waits, in milliseconds. */
  timeout?: number;
  /** How long to wait for a device or for room. By default 5 minutes. */
  queueTimeout?: number;
  /** By default "actions", or in a test run what its retention policy needs. */
  trace?: "off" | "actions" | "full";
}

export interface BrowserOptions
  extends SessionOptions,
    Emulation,
    Pick<
      Init<v1.BrowserOptions>,
      "ignoreHttpsErrors" | "dismissDialogs" | "headless" | "display" | "args" | "attachUrl"
    > {
  /** Where relative URLs start. */
  baseUrl?: string;
  /** Start logged in. */
  storageState?: Login;
  windowSize?: Size;
  /** Keeps cookies and storage between sessions: a name, or on a private service a folder. */
  profile?: FilePath;
  executable?: FilePath;
}

export interface MobileOptions extends SessionOptions, Omit<Init<v1.MobileOptions>, "app" | "capabilitiesJson"> {
  /** Installed and started: a file, an .app folder or a URL. */
  app?: FilePath;
  /** Appium's, which override all others. "appium:" may be left out. */
  capabilities?: Readonly<Record<string, unknown>>;
}

export interface DesktopOptions
  extends SessionOptions,
    LaunchOptions,
    Omit<Init<v1.DesktopOptions>, "launch" | "screenSize"> {
  /** A program on the service's machine. */
  app?: FilePath;
  screenSize?: Size;
}

type OneOrMore = string | readonly string[];

export interface PlanOptions extends VerifyOptions, Pick<BrowserOptions, "headless" | "storageState"> {
  /** By default "chromium". */
  platforms?: OneOrMore;
  notify?: boolean;
  parallel?: number;
  reportsDir?: FilePath;
  junitPath?: FilePath;
}

const PLAN =
  "platforms timeout screenshot htmlDump overlay notify headless storageState parallel reportsDir junitPath signal";
const SESSION = "timeout queueTimeout trace signal";
const MOBILE = Object.keys(MESSAGES.MobileOptions ?? {})
  .join(" ")
  .replace("capabilitiesJson", "capabilities");
const BROWSER =
  "baseUrl storageState ignoreHttpsErrors dismissDialogs headless display windowSize profile executable args attachUrl";
const DESKTOP = "app args env directory display privateDisplay screenSize url expectedBundleId expectedAppName";
const EXIT_WAIT = 5000;

const unclosed = new Set<Connection>();

function closeAll(): void {
  for (const connection of unclosed) connection.close().block(EXIT_WAIT);
}

/** The platform may be left out before the options. */
function platformAnd<T extends object>(usual: string, first: string | T, second?: T): [unknown, Partial<T>] {
  return typeof first === "object" && !second ? [usual, first] : [first, second ?? {}];
}

/** A connection to a service. It does not keep the process alive, and is closed when that exits. */
export class Client implements AsyncDisposable {
  readonly #connection: Connection;
  /** Every RPC. */
  readonly api: Api;

  /** @internal */
  constructor(connection: Connection) {
    this.#connection = connection;
    this.api = new Api(new Channel(connection));
    if (unclosed.add(connection).size === 1) process.on("exit", closeAll);
  }

  /**
   * For when the process is exiting, and so no promise would be kept.
   * @internal
   */
  callBlocking(method: string, request: object): void {
    this.#connection.call(method, JSON.stringify(request), "{}").block(EXIT_WAIT);
  }

  /** Opens a page with cookies and storage of its own. */
  browser(options?: BrowserOptions): Promise<Page>;
  browser(platform: string, options?: BrowserOptions): Promise<Page>;
  async browser(first: string | BrowserOptions = "chromium", second?: BrowserOptions): Promise<Page> {
    const [platform, options] = platformAnd("chromium", first, second);
    known(options, `${SESSION} ${BROWSER} ${EMULATION}`);
    const {
      timeout,
      queueTimeout,
      trace,
      signal,
      baseUrl = "",
      storageState,
      windowSize,
      profile = "",
      executable = "",
      ...rest
    } = options;
    const { ignoreHttpsErrors, dismissDialogs, headless, display, args, attachUrl, ...emulated } = rest;
    if (string("baseUrl", baseUrl) && !URL.canParse("/", baseUrl)) {
      throw new RangeError(
        `baseUrl must be a whole URL, such as http://localhost:3000, not ${JSON.stringify(baseUrl)}`,
      );
    }
    const browser = {
      ...{ ignoreHttpsErrors, dismissDialogs, headless, display, args, attachUrl },
      emulation: emulation(emulated),
      storageState: storageState === undefined ? undefined : await readLogin("storageState", storageState, signal),
      windowSize: size("windowSize", windowSize),
      profile: filePath("profile", profile),
      executable: filePath("executable", executable),
    };
    return new Page(...(await this.#open(platform, { timeout, queueTimeout, trace, signal }, { browser }, baseUrl)));
  }

  /** Opens a phone, once one is free. */
  mobile(options?: MobileOptions): Promise<Phone>;
  mobile(platform: string, options?: MobileOptions): Promise<Phone>;
  async mobile(first: string | MobileOptions = "android", second?: MobileOptions): Promise<Phone> {
    const [platform, options] = platformAnd("android", first, second);
    const {
      timeout,
      queueTimeout,
      trace,
      signal,
      app: path,
      capabilities,
      ...rest
    } = known(options, `${SESSION} ${MOBILE}`);
    if (capabilities !== undefined && !isObject(capabilities))
      throw mistyped("capabilities", "an object", capabilities);
    const mobile = {
      ...rest,
      app: path === undefined ? undefined : app("app", path),
      capabilitiesJson: Object.keys(capabilities ?? {}).length > 0 ? toJson("capabilities", capabilities) : "",
    };
    return new Phone(...(await this.#open(platform, { timeout, queueTimeout, trace, signal }, { mobile })));
  }

  /** Opens a desktop, once its display is free, and starts `app` there. */
  desktop(options?: DesktopOptions): Promise<Desktop>;
  desktop(platform: string, options?: DesktopOptions): Promise<Desktop>;
  async desktop(first: string | DesktopOptions = "desktop", second?: DesktopOptions): Promise<Desktop> {
    const [platform, options] = platformAnd("desktop", first, second);
    const {
      app: program,
      display,
      privateDisplay,
      screenSize,
      url,
      expectedBundleId,
      expectedAppName,
    } = known(options, `${SESSION} ${DESKTOP}`);
    const launches = [program, options.args, options.env, options.directory].some((given) => given !== undefined);
    const desktop = {
      ...{ display, privateDisplay, url, expectedBundleId, expectedAppName },
      launch: launches ? launching(program ?? "", options) : undefined,
      screenSize: size("screenSize", screenSize),
    };
    return new Desktop(...(await this.#open(platform, options, { desktop })));
  }

  async #open(
    platform: unknown,
    options: SessionOptions,
    wanted: Init<v1.CreateSessionRequest> = {},
    baseUrl?: string,
  ): Promise<[Context, v1.Session]> {
    const wait = waitTime(options.timeout);
    const request = {
      platform: string("platform", platform),
      trace: options.trace,
      timeout: waitTime(options.queueTimeout),
      ...wanted,
    };
    const info = (await this.api.session.createSession(request, options)).session ?? decode<v1.Session>("Session", {});
    return [new Context(new Channel(this.#connection, info.id), wait, baseUrl), info];
  }

  /** Checks each URL in each browser, and writes a report unless `reportsDir` is "". See its `passed`. */
  async verify(urls: OneOrMore, assertions: OneOrMore, options: PlanOptions = {}): Promise<v1.VerificationReport> {
    const {
      platforms = [],
      timeout,
      headless,
      storageState,
      reportsDir,
      junitPath = "",
      signal,
      ...rest
    } = known(options, PLAN);
    const login = storageState === undefined ? undefined : await readLogin("storageState", storageState, signal);
    const plan = {
      ...rest,
      urls: oneOrMore(urls),
      assertions: oneOrMore(assertions),
      platforms: oneOrMore(platforms),
      timeout: waitTime(timeout),
      browser: { headless, storageState: login },
      reportsDir: reportsDir === undefined ? undefined : filePath("reportsDir", reportsDir),
      junitPath: filePath("junitPath", junitPath),
    };
    return decode(
      "VerificationReport",
      await finish(this.#connection.verify(stringify("VerificationPlan", plan)), signal),
    );
  }

  /** All that the token may see, other clients' too. */
  async sessions(options: Abortable = {}): Promise<v1.Session[]> {
    return await gather(
      (paging) => this.api.session.listSessions(paging, known(options, "signal")),
      (page) => page.sessions,
    );
  }

  /** Those of the farm's pools. */
  async devices(options: Abortable = {}): Promise<v1.Device[]> {
    return await gather(
      (paging) => this.api.farm.listDevices(paging, known(options, "signal")),
      (page) => page.devices,
    );
  }

  /** The requests that wait for a device or for room, oldest first. */
  async queue(options: Abortable = {}): Promise<v1.QueueEntry[]> {
    return await gather(
      (paging) => this.api.farm.listQueue(paging, known(options, "signal")),
      (page) => page.entries,
    );
  }

  /**
   * What lets another process use the same service.
   * @internal
   */
  async address(): Promise<{ url: string; token: string | null }> {
    return (await finish(this.#connection.address())) as { url: string; token: string | null };
  }

  /** Closes the sessions that it opened, and ends a private service. */
  async close(): Promise<void> {
    await finish(this.#connection.close());
    if (unclosed.delete(this.#connection) && unclosed.size === 0) process.off("exit", closeAll);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.close();
  }
}

/** Connects to the service at `url` or `TOUCHLINE_URL`. With neither, starts one that ends with the client. */
export async function connect(url?: string, options: ConnectOptions = {}): Promise<Client> {
  const { token, signal } = known(options, "token signal");
  const given = (name: string, value: unknown) => (value === undefined ? value : string(name, value));
  // In a worker thread, `process.env` is a copy that the addon cannot see.
  const environment = { ...process.env } as Record<string, string>;
  const connection = new addon.Connection(given("url", url), given("token", token), program, environment);
  await finish(connection.open(), signal);
  return new Client(connection);
}
