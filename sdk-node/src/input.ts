// Input that names no element.

import { type ActionOptions, type Point, point } from "./arguments.js";
import { type Init, integer, string } from "./codec.js";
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

/** @internal */
export function click(
  context: Context,
  position: Init<v1.Position>,
  options: ClickOptions,
  own = "",
): Promise<v1.Outcome> {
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

const at = (name: string, place: Point) => ({ point: point(name, place) });

/** Coordinates are CSS pixels of the viewport. */
export class Mouse {
  /** @internal */
  constructor(private readonly context: Context) {}

  async click(x: number, y: number, options: ClickOptions = {}): Promise<v1.Outcome> {
    return await click(this.context, at("point", [x, y]), options);
  }

  async move(x: number, y: number, options: ActionOptions = {}): Promise<v1.Outcome> {
    const request = { ...this.context.acting(options), position: at("point", [x, y]) };
    return await outcome(this.context.api.gesture.hover(request, options));
  }

  async drag(start: Point, end: Point, options: ActionOptions = {}): Promise<v1.Outcome> {
    const request = { ...this.context.acting(options), source: at("start", start), destination: at("end", end) };
    return await outcome(this.context.api.gesture.drag(request, options));
  }

  /** Scrolls the page, or its largest box that scrolls. */
  async scroll(direction: v1.Direction, options: ScrollOptions = {}): Promise<v1.Outcome> {
    const request = { ...this.context.acting(options, "distance"), direction, distance: options.distance };
    return await outcome(this.context.api.gesture.scroll(request, options));
  }
}
