// Input that names no element.

import { type ActionOptions, type Point, place } from "./arguments.js";
import { type Init, integer, number, string } from "./codec.js";
import { type Context, outcome, type Query } from "./context.js";
import type * as v1 from "./generated/v1.js";

export interface ClickOptions extends ActionOptions {
  button?: "left" | "middle" | "right";
  clickCount?: number;
  modifiers?: readonly ("Alt" | "Control" | "ControlOrMeta" | "Meta" | "Shift")[];
}

export interface PressOptions extends ActionOptions {
  count?: number;
}

export interface TypeOptions extends ActionOptions {
  /** Masks the text from here on. That of a password field always is. */
  secret?: boolean;
}

export interface ScrollOptions extends ActionOptions {
  /** In CSS pixels. By default, most of the box's size. */
  distance?: number;
}

export interface TouchOptions extends ActionOptions {
  /** In milliseconds. */
  duration?: number;
}

export interface SwipeOptions extends TouchOptions {
  /** By default, most of the way. */
  distance?: number;
}

type Where = Init<v1.Position> | undefined;

/** @internal */
export function click(context: Context, position: Where, options: ClickOptions, own = ""): Promise<v1.Outcome> {
  const acting = context.acting(options, `button clickCount modifiers${own && ` ${own}`}`);
  const { button, clickCount = 1, modifiers } = options;
  const request = { position, button, count: integer("clickCount", clickCount, [1, 3]), modifiers, ...acting };
  return outcome(context.api.gesture.click(request, options));
}

/** @internal */
export function press(
  context: Context,
  locator: Query | undefined,
  key: string,
  options: PressOptions,
): Promise<v1.Outcome> {
  const request = {
    ...context.acting(options, "count"),
    locator,
    key: string("key", key),
    count: integer("count", options.count ?? 1, [1, 1000]),
  };
  return outcome(context.api.gesture.press(request, options));
}

/** @internal */
export function longPress(context: Context, position: Where, options: TouchOptions, own = ""): Promise<v1.Outcome> {
  const request = { ...context.acting(options, `${own} duration`), position, duration: options.duration };
  return outcome(context.api.gesture.longPress(request, options));
}

/** @internal */
export function swipe(
  context: Context,
  position: Where,
  direction: v1.Direction,
  options: SwipeOptions,
  own: string,
): Promise<v1.Outcome> {
  const acting = context.acting(options, `${own} distance duration`);
  const { distance, duration } = options;
  return outcome(context.api.gesture.swipe({ ...acting, position, direction, distance, duration }, options));
}

/** @internal */
export function pinch(
  context: Context,
  position: Where,
  scale: number,
  options: TouchOptions,
  own: string,
): Promise<v1.Outcome> {
  const request = { ...context.acting(options, `${own} duration`), position, duration: options.duration };
  return outcome(context.api.gesture.pinch({ ...request, scale: number("scale", scale) }, options));
}

/** Keys go to whatever has the focus. */
export class Keyboard {
  /** @internal */
  constructor(private readonly context: Context) {}

  /** A key or a chord, such as "Enter" or "Control+a". */
  async press(key: string, options: PressOptions = {}): Promise<v1.Outcome> {
    return await press(this.context, undefined, key, options);
  }

  async type(text: string, options: TypeOptions = {}): Promise<v1.Outcome> {
    const request = { ...this.context.acting(options, "secret"), text: string("text", text), secret: options.secret };
    return await outcome(this.context.api.gesture.type(request, options));
  }
}

/** Coordinates are CSS pixels of the viewport, or a desktop's screen coordinates. */
export class Mouse {
  /** @internal */
  constructor(
    private readonly context: Context,
    private readonly space: Init<v1.Position> = {},
  ) {}

  #place(name: string, value: Point | undefined): Where {
    return value === undefined ? undefined : { ...this.space, ...place(name, value) };
  }

  async click(x: number, y: number, options: ClickOptions = {}): Promise<v1.Outcome> {
    return await click(this.context, this.#place("point", [x, y]), options);
  }

  async move(x: number, y: number, options: ActionOptions = {}): Promise<v1.Outcome> {
    const request = { ...this.context.acting(options), position: this.#place("point", [x, y]) };
    return await outcome(this.context.api.gesture.hover(request, options));
  }

  async drag(start: Point, end: Point, options: ActionOptions & { button?: v1.Button } = {}): Promise<v1.Outcome> {
    const request = {
      ...this.context.acting(options, "button"),
      button: options.button,
      source: this.#place("start", start),
      destination: this.#place("end", end),
    };
    return await outcome(this.context.api.gesture.drag(request, options));
  }

  /** Scrolls what is `at` a point, or else the page or its largest box that scrolls. */
  async scroll(direction: v1.Direction, options: ScrollOptions & { at?: Point } = {}): Promise<v1.Outcome> {
    const request = {
      ...this.context.acting(options, "distance at"),
      position: this.#place("at", options.at),
      direction,
      distance: options.distance,
    };
    return await outcome(this.context.api.gesture.scroll(request, options));
  }
}
