// What a desktop has beyond its elements.

import {
  type FilePath,
  filePath,
  known,
  type Point,
  point,
  type Size,
  size,
  type WaitOptions,
  waitTime,
} from "./arguments.js";
import type { Abortable } from "./channel.js";
import { decode, type Init, isObject, string } from "./codec.js";
import { outcome, type ScreenshotOptions } from "./context.js";
import { jpegQuality, saved } from "./files.js";
import type * as v1 from "./generated/v1.js";
import { Mouse } from "./input.js";
import { gather } from "./paging.js";
import { Session } from "./session.js";

/** One from `windows()`, or its id. */
type WindowName = v1.Window | string;

export interface LaunchOptions {
  args?: readonly string[];
  /** Added to the service's own. */
  env?: Readonly<Record<string, string>>;
  directory?: FilePath;
}

/** With neither, it is the selected app's front window. */
export interface WindowOptions extends WaitOptions {
  window?: WindowName;
  title?: string;
}

export interface AreaOptions extends WaitOptions {
  window?: WindowName;
  displayId?: string;
}

export interface CaptureOptions extends AreaOptions, ScreenshotOptions {
  region?: v1.Rect;
  /** Also read its texts. */
  ocr?: boolean;
}

/** @internal */
export function launching(app: FilePath, { args, env, directory = "" }: LaunchOptions): Init<v1.Launch> {
  return { app: filePath("app", app), args, env, directory: filePath("directory", directory) };
}

function id(window: WindowName | undefined): string | undefined {
  return window === undefined ? undefined : string("window", isObject(window) ? window.id : window);
}

async function described(response: Promise<{ window?: v1.Window }>): Promise<v1.Window> {
  return (await response).window ?? decode("Window", {});
}

/** A screen. Snapshots, locators and keys go to the selected app: the one last launched, focused or clicked. */
export class Desktop extends Session {
  async displays(options: Abortable = {}): Promise<v1.Display[]> {
    return await gather(
      (paging) => this.api.device.listDisplays(paging, known(options, "signal")),
      (page) => page.displays,
    );
  }

  /** The front one first. */
  async windows(options: Abortable & { app?: string } = {}): Promise<v1.Window[]> {
    const { app } = known(options, "app signal");
    return await gather(
      (paging) => this.api.device.listWindows({ ...paging, app }, options),
      (page) => page.windows,
    );
  }

  /** The programs that have a window, the front one first. */
  async apps(options: Abortable = {}): Promise<v1.RunningApp[]> {
    return await gather(
      (paging) => this.api.device.listApps(paging, known(options, "signal")),
      (page) => page.apps,
    );
  }

  /** Starts a program on the service's machine, and selects it once it has a window. It ends with the session. */
  async launch(app: FilePath, options: LaunchOptions & WaitOptions = {}): Promise<v1.Window> {
    const timeout = waitTime(known(options, "args env directory timeout signal").timeout);
    return await described(this.api.device.launchApp({ launch: launching(app, options), timeout }, options));
  }

  /** Closes an app's windows, by default the selected one's. With `force` it is not asked. */
  async quit(options: WaitOptions & { app?: string; pid?: number; force?: boolean } = {}): Promise<v1.Outcome> {
    const waiting = this.context.waiting(options, "app pid force");
    const { app, pid, force } = options;
    return await outcome(this.api.device.quitApp({ ...waiting, app, pid, force }, options));
  }

  /** Waits for a window, brings it to the front, and selects its app. */
  async focusWindow(options: WindowOptions & { app?: string; pid?: number }): Promise<v1.Window> {
    const request = { ...this.#about(options, "app pid"), app: options.app, pid: options.pid };
    return await described(this.api.device.focusWindow(request, options));
  }

  /** Gives the window as it is afterwards, which may be only the nearest that its app allows. */
  async moveWindow(options: WindowOptions & { position?: Point; size?: Size }): Promise<v1.Window> {
    const about = this.#about(options, "position size");
    const place = { position: point("position", options.position), size: size("size", options.size) };
    return await described(this.api.device.moveWindow({ ...about, ...place }, options));
  }

  async closeWindow(options: WindowOptions = {}): Promise<v1.Outcome> {
    return await outcome(this.api.device.closeWindow(this.#about(options), options));
  }

  /** A screenshot, by default of the whole screen, with its area, its scale and if asked its texts. */
  async capture(options: CaptureOptions = {}): Promise<v1.ScreenshotResponse> {
    const { region, ocr, path, quality } = options;
    const request = {
      ...this.#area(options, "region ocr path quality"),
      region,
      ocr,
      jpegQuality: jpegQuality(path, quality),
    };
    const shot = await this.api.page.screenshot(request, options);
    await saved(shot.image, path);
    return shot;
  }

  /** Where a part of a text shows now, in any case: by accessibility, and else by OCR. */
  async findText(text: string, options: AreaOptions & { source?: v1.TextSource } = {}): Promise<v1.FindTextResponse> {
    const request = { ...this.#area(options, "source"), text: string("text", text), source: options.source };
    return await this.api.element.findText(request, options);
  }

  /** A mouse that counts from a window's corner. With `scale`, in the pixels of a screenshot of that window. */
  mouseIn(window?: WindowName, options: { scale?: number } = {}): Mouse {
    const { scale } = known(options, "scale");
    return new Mouse(this.context, {
      space: scale === undefined ? "window" : "screenshot",
      windowId: id(window),
      scale,
    });
  }

  /** A mouse that counts in the pixels of a screenshot. */
  mouseOn({ area, scale }: v1.ScreenshotResponse): Mouse {
    return new Mouse(this.context, { space: "screenshot", origin: { x: area?.x, y: area?.y }, scale });
  }

  #about(options: WindowOptions, own = "") {
    return {
      ...this.context.waiting(options, `${own} window title`),
      windowId: id(options.window),
      title: options.title,
    };
  }

  #area(options: AreaOptions, own: string) {
    const { window, displayId, timeout } = known(options, `window displayId ${own} timeout signal`);
    return { windowId: id(window), displayId, timeout: waitTime(timeout) };
  }
}
