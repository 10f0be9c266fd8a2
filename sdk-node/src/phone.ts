// What a phone has beyond its elements.

import {
  type ActionOptions,
  app,
  type FilePath,
  known,
  type Point,
  place,
  type WaitOptions,
  waitTime,
} from "./arguments.js";
import type { Abortable } from "./channel.js";
import { decode, integer, number, string } from "./codec.js";
import { outcome } from "./context.js";
import type * as v1 from "./generated/v1.js";
import { longPress, pinch, type SwipeOptions, swipe, type TouchOptions } from "./input.js";
import { gather } from "./paging.js";
import { Session } from "./session.js";

/**
 * An Android or iOS session. Coordinates are pixels on Android, and points on iOS.
 * An `appId` that is left out is that of the session's app.
 */
export class Phone extends Session {
  async tap(x: number, y: number, options: ActionOptions & { count?: number } = {}): Promise<v1.Outcome> {
    const { count = 1, ...rest } = known(options, "count timeout observe signal");
    return await this.mouse.click(x, y, { ...rest, clickCount: count });
  }

  async longPress(x: number, y: number, options: TouchOptions = {}): Promise<v1.Outcome> {
    return await longPress(this.context, place("point", [x, y]), options);
  }

  /** `direction` is the finger's: "up" shows what is below. By default it crosses most of the screen. */
  async swipe(direction: v1.Direction, options: SwipeOptions & { start?: Point } = {}): Promise<v1.Outcome> {
    return await swipe(this.context, place("start", options?.start), direction, options, "start");
  }

  /** Holds `start`, and then moves to `end`. */
  async drag(start: Point, end: Point, options: TouchOptions = {}): Promise<v1.Outcome> {
    const request = { ...this.context.acting(options, "duration"), duration: options.duration };
    const ends = { source: place("start", start), destination: place("end", end) };
    return await outcome(this.api.gesture.drag({ ...request, ...ends }, options));
  }

  /** Above 1 zooms in, and below 1 out. */
  async pinch(scale: number, options: TouchOptions & { center?: Point } = {}): Promise<v1.Outcome> {
    return await pinch(this.context, place("center", options?.center), scale, options, "center");
  }

  async appState(appId = "", options: Abortable = {}): Promise<v1.AppState> {
    return (await this.api.device.getAppState({ appId }, known(options, "signal"))).state;
  }

  async activateApp(appId = "", options: ActionOptions = {}): Promise<v1.Outcome> {
    return await outcome(this.api.device.activateApp({ ...this.context.acting(options), appId }, options));
  }

  async terminateApp(appId = "", options: ActionOptions = {}): Promise<v1.Outcome> {
    return await outcome(this.api.device.terminateApp({ ...this.context.acting(options), appId }, options));
  }

  /** With a `duration`, the app then comes back. */
  async backgroundApp(options: TouchOptions = {}): Promise<v1.Outcome> {
    const request = { ...this.context.acting(options, "duration"), duration: options.duration };
    return await outcome(this.api.device.backgroundApp(request, options));
  }

  /** A file, an .app folder or a URL. It gets 5 minutes, whatever the session's default timeout. */
  async installApp(path: FilePath, options: ActionOptions = {}): Promise<v1.Outcome> {
    const request = { ...this.context.acting(options), timeout: waitTime(options.timeout), app: app("path", path) };
    return await outcome(this.api.device.installApp(request, options));
  }

  async removeApp(appId = "", options: ActionOptions = {}): Promise<v1.Outcome> {
    return await outcome(this.api.device.removeApp({ ...this.context.acting(options), appId }, options));
  }

  /** With no `appId`, the system chooses the app. */
  async openDeepLink(url: string, options: ActionOptions & { appId?: string } = {}): Promise<v1.Outcome> {
    const request = { ...this.context.acting(options, "appId"), url: string("url", url), appId: options.appId };
    return await outcome(this.api.device.openDeepLink(request, options));
  }

  /** The native one, and then the webviews. */
  async contexts(options: Abortable = {}): Promise<string[]> {
    return await gather(
      (paging) => this.api.device.listContexts(paging, known(options, "signal")),
      (page) => page.contexts,
    );
  }

  async currentContext(options: Abortable = {}): Promise<string> {
    return (await this.api.device.listContexts({}, known(options, "signal"))).selected;
  }

  /** Waits for the context, and gives its full name. "native" and "webview" will do. */
  async switchContext(name: string, options: WaitOptions = {}): Promise<string> {
    const request = { ...this.context.waiting(options), context: string("name", name) };
    return (await this.api.device.switchContext(request, options)).context;
  }

  /** With the orientation, the lock and the keyboard as they are now. */
  async deviceInfo(options: Abortable = {}): Promise<v1.DeviceInfo> {
    return (await this.api.device.getDeviceInfo({}, known(options, "signal"))).info ?? decode("DeviceInfo", {});
  }

  async setOrientation(orientation: "portrait" | "landscape", options: ActionOptions = {}): Promise<v1.Outcome> {
    return await outcome(this.api.device.setOrientation({ ...this.context.acting(options), orientation }, options));
  }

  async lock(options: ActionOptions = {}): Promise<v1.Outcome> {
    return await outcome(this.api.device.setLocked(this.context.acting(options), options));
  }

  async unlock(options: ActionOptions = {}): Promise<v1.Outcome> {
    return await outcome(this.api.device.setLocked({ ...this.context.acting(options), locked: false }, options));
  }

  /** Only an iOS simulator can be shaken. */
  async shake(options: ActionOptions = {}): Promise<v1.Outcome> {
    return await outcome(this.api.device.shake(this.context.acting(options), options));
  }

  /** A name such as "home" or "back", or one of Android's key codes. */
  async pressButton(button: string | number, options: ActionOptions = {}): Promise<v1.Outcome> {
    const which = typeof button === "string" ? { name: button } : { keyCode: integer("button", button, [0, 2 ** 31]) };
    return await outcome(this.api.device.pressButton({ ...this.context.acting(options), ...which }, options));
  }

  async hideKeyboard(options: ActionOptions = {}): Promise<v1.Outcome> {
    return await outcome(this.api.device.hideKeyboard(this.context.acting(options), options));
  }

  /** Only on Android. */
  async openNotifications(options: ActionOptions = {}): Promise<v1.Outcome> {
    return await outcome(this.api.device.openNotifications(this.context.acting(options), options));
  }

  async location(options: Abortable = {}): Promise<v1.Location> {
    return (await this.api.device.getLocation({}, known(options, "signal"))).location ?? decode("Location", {});
  }

  async setLocation(
    latitude: number,
    longitude: number,
    options: ActionOptions & { altitude?: number } = {},
  ): Promise<v1.Outcome> {
    const acting = this.context.acting(options, "altitude");
    const onEarth = { latitude: number("latitude", latitude), longitude: number("longitude", longitude) };
    const location = { ...onEarth, altitude: options.altitude };
    return await outcome(this.api.device.setLocation({ ...acting, location }, options));
  }

  async clipboard(options: Abortable = {}): Promise<string> {
    return (await this.api.device.getClipboard({}, known(options, "signal"))).text;
  }

  async setClipboard(text: string, options: ActionOptions & { secret?: boolean } = {}): Promise<v1.Outcome> {
    const request = { ...this.context.acting(options, "secret"), text: string("text", text), secret: options.secret };
    return await outcome(this.api.device.setClipboard(request, options));
  }

  /**
   * `detach` leaves Appium's session open, for `attachSessionId`.
   * By default it does so if the session was attached to, has no `app`, or has `noReset`.
   */
  override async close(options: { detach?: boolean } = {}): Promise<void> {
    await this.end(known(options, "detach"));
  }
}
