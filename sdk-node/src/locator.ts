// Naming elements, acting on them and reading them.

import {
  type ActionOptions,
  type Choice,
  choices,
  known,
  lookup,
  loosely,
  type Point,
  point,
  type Text,
  type WaitOptions,
} from "./arguments.js";
import type { Abortable } from "./channel.js";
import { encode, flag, type Init, integer, mistyped, string } from "./codec.js";
import { type Context, outcome, type Query, type ScreenshotOptions } from "./context.js";
import type { File } from "./files.js";
import { NotActionableError } from "./generated/errors.js";
import type * as v1 from "./generated/v1.js";
import {
  type ClickOptions,
  click,
  longPress,
  type PressOptions,
  pinch,
  press,
  type ScrollOptions,
  type SwipeOptions,
  swipe,
  type TouchOptions,
  type TypeOptions,
} from "./input.js";
import { gather } from "./paging.js";

export interface Filter {
  hasText?: Text;
  hasNotText?: Text;
  has?: Locator;
  hasNot?: Locator;
  visible?: boolean;
}

export interface Exact {
  /** Match the whole text, by case. */
  exact?: boolean;
}

export interface RoleOptions extends Exact, Omit<Init<v1.RoleQuery>, "role" | "name"> {
  name?: Text;
}

export interface Placed {
  /** From the element's top left corner. */
  position?: Point;
}

/** The DOM's type, in a program that has those. */
type PageElement = typeof globalThis extends { HTMLElement: { prototype: infer Element } } ? Element : unknown;

const WAITS = {
  visible: { state: "visible" },
  hidden: { state: "visible", negate: true },
  attached: { state: "attached" },
  detached: { state: "attached", negate: true },
} as const;

/**
 * Where locators search: a whole session, a frame, or the matches of another locator.
 *
 * Texts match a part, in any case, unless `exact`. A RegExp is searched for.
 */
export class Scope {
  /** @internal */
  readonly context: Context;
  readonly #bounds: Query;

  /** @internal */
  constructor(context: Context, bounds: Query = {}) {
    this.context = context;
    this.#bounds = bounds;
  }

  #find(by: Query): Locator {
    return new Locator(this.context, { ...this.#bounds, ...by });
  }

  /** By a ref, CSS, XPath, or a selector such as `role=button[name="Save"]`. */
  locator(selector: string, filter?: Filter): Locator {
    const found = this.#find({ selector: string("selector", selector) });
    return filter === undefined ? found : found.filter(filter);
  }

  getByRole(role: string, options: RoleOptions = {}): Locator {
    const { name, exact, ...states } = known(options, "name exact checked disabled expanded pressed selected level");
    const query = {
      role: string("role", role),
      name: name === undefined ? name : loosely("name", name, exact),
      ...states,
    };
    encode("RoleQuery", query, "options");
    return this.#find({ role: query });
  }

  getByLabel(text: Text, options: Exact = {}): Locator {
    return this.#find({ label: loosely("text", text, known(options, "exact").exact) });
  }

  getByText(text: Text, options: Exact = {}): Locator {
    return this.#find({ text: loosely("text", text, known(options, "exact").exact) });
  }

  getByPlaceholder(text: Text, options: Exact = {}): Locator {
    return this.#find({ placeholder: loosely("text", text, known(options, "exact").exact) });
  }

  getByTestId(testId: string): Locator {
    return this.#find({ testId: string("testId", testId) });
  }

  /** Searches only that iframe. Other locators search all frames. */
  frameLocator(selector: string): Scope {
    return new Scope(this.context, { frame: this.locator(selector).query });
  }
}

/** Names elements, and finds them anew for each call. An action needs one match, and waits until it is ready. */
export class Locator extends Scope {
  /** The message, for calls through `api`. */
  readonly query: Init<v1.Locator>;

  /** @internal */
  constructor(context: Context, query: Query) {
    super(context, { within: query });
    this.query = query;
  }

  filter(filter: Filter = {}): Locator {
    const { hasText, hasNotText, has, hasNot, visible } = known(filter, "hasText hasNotText has hasNot visible");
    return new Locator(this.context, {
      among: this.query,
      hasText: hasText === undefined ? hasText : loosely("hasText", hasText),
      hasNotText: hasNotText === undefined ? hasNotText : loosely("hasNotText", hasNotText),
      has: has === undefined ? has : queryOf("has", has),
      hasNot: hasNot === undefined ? hasNot : queryOf("hasNot", hasNot),
      visible: visible === undefined ? visible : flag("visible", visible),
    });
  }

  /** Counted from 0, or from the end when negative. */
  nth(index: number): Locator {
    return new Locator(this.context, { among: this.query, nth: integer("index", index) });
  }

  first(): Locator {
    return this.nth(0);
  }

  last(): Locator {
    return this.nth(-1);
  }

  /** The matches now, hidden ones too. */
  async count(options: Abortable = {}): Promise<number> {
    return (await this.context.api.element.find({ locator: this.query, pageSize: 1 }, known(options, "signal"))).count;
  }

  async all(options: Abortable = {}): Promise<Locator[]> {
    return Array.from({ length: await this.count(options) }, (_, index) => this.nth(index));
  }

  async click(options: ClickOptions & Placed = {}): Promise<v1.Outcome> {
    return await click(this.context, this.#at(options?.position), options, "position");
  }

  async dblclick(options: Omit<ClickOptions, "clickCount"> & Placed = {}): Promise<v1.Outcome> {
    return await this.click({ ...options, clickCount: 2 });
  }

  /** The same as `click`. */
  async tap(options: ActionOptions & Placed = {}): Promise<v1.Outcome> {
    return await this.click(options);
  }

  async longPress(options: TouchOptions & Placed = {}): Promise<v1.Outcome> {
    return await longPress(this.context, this.#at(options?.position), options, "position");
  }

  /** Flicks a finger across the element, or from `position` in it. */
  async swipe(direction: v1.Direction, options: SwipeOptions & Placed = {}): Promise<v1.Outcome> {
    return await swipe(this.context, this.#at(options?.position), direction, options, "position");
  }

  /** Above 1 zooms in, and below 1 out. */
  async pinch(scale: number, options: TouchOptions & Placed = {}): Promise<v1.Outcome> {
    return await pinch(this.context, this.#at(options?.position), scale, options, "position");
  }

  async hover(options: ActionOptions & Placed = {}): Promise<v1.Outcome> {
    const request = { ...this.context.acting(options, "position"), position: this.#at(options.position) };
    return await outcome(this.context.api.gesture.hover(request, options));
  }

  async focus(options: ActionOptions = {}): Promise<v1.Outcome> {
    const request = { ...this.context.acting(options), locator: this.query };
    return await outcome(this.context.api.element.focus(request, options));
  }

  async dragTo(
    target: Locator,
    options: TouchOptions & { sourcePosition?: Point; targetPosition?: Point; button?: v1.Button } = {},
  ): Promise<v1.Outcome> {
    const request = {
      ...this.context.acting(options, "sourcePosition targetPosition button duration"),
      button: options.button,
      duration: options.duration,
      source: { locator: this.query, offset: point("sourcePosition", options.sourcePosition) },
      destination: { locator: queryOf("target", target), offset: point("targetPosition", options.targetPosition) },
    };
    return await outcome(this.context.api.gesture.drag(request, options));
  }

  /** Scrolls this box, or the one that it is in. */
  async scroll(direction: v1.Direction, options: ScrollOptions = {}): Promise<v1.Outcome> {
    const request = { ...this.context.acting(options, "distance"), position: this.#at(), direction };
    return await outcome(this.context.api.gesture.scroll({ ...request, distance: options.distance }, options));
  }

  async scrollIntoViewIfNeeded(options: ActionOptions = {}): Promise<v1.Outcome> {
    return await this.scroll("unspecified", options);
  }

  /** For an element that a list makes only as it scrolls. `within` names the list, if there are several. */
  async scrollUntilVisible(
    direction: v1.Direction = "down",
    options: ActionOptions & { within?: Locator } = {},
  ): Promise<v1.Outcome> {
    const acting = this.context.acting(options, "within");
    const position = options.within === undefined ? undefined : { locator: queryOf("within", options.within) };
    return await outcome(
      this.context.api.gesture.scroll({ ...acting, position, direction, until: this.query }, options),
    );
  }

  /** Replaces the value, and reads it back. `submit` then presses Enter. */
  async fill(value: string, options: TypeOptions & { submit?: boolean } = {}): Promise<v1.Outcome> {
    const request = { ...this.#acting(options, "submit secret"), submit: options.submit, secret: options.secret };
    return await outcome(this.context.api.element.fill({ ...request, value: string("value", value) }, options));
  }

  async clear(options: ActionOptions = {}): Promise<v1.Outcome> {
    return await this.fill("", options);
  }

  /** A key or a chord, such as "Enter" or "Control+a". */
  async press(key: string, options: PressOptions = {}): Promise<v1.Outcome> {
    return await press(this.context, this.query, key, options);
  }

  /** Types key by key, after what the field holds. */
  async pressSequentially(text: string, options: TypeOptions = {}): Promise<v1.Outcome> {
    const request = { ...this.#acting(options, "secret"), text: string("text", text), secret: options.secret };
    return await outcome(this.context.api.gesture.type(request, options));
  }

  /** A string is an option's label, or else its value. */
  async selectOption(values: Choice | readonly Choice[], options: ActionOptions = {}): Promise<v1.Outcome> {
    const request = { ...this.#acting(options), ...choices(values) };
    return await outcome(this.context.api.element.select(request, options));
  }

  async setChecked(checked: boolean, options: ActionOptions = {}): Promise<v1.Outcome> {
    const request = { ...this.#acting(options), checked: flag("checked", checked) };
    return await outcome(this.context.api.element.check(request, options));
  }

  async check(options: ActionOptions = {}): Promise<v1.Outcome> {
    return await this.setChecked(true, options);
  }

  async uncheck(options: ActionOptions = {}): Promise<v1.Outcome> {
    return await this.setChecked(false, options);
  }

  /** For a file input, or for an element whose click opens a file chooser. */
  async setInputFiles(files: File | readonly File[], options: ActionOptions = {}): Promise<v1.Outcome> {
    return await this.context.upload(this.query, files, options);
  }

  async waitFor(options: WaitOptions & { state?: "visible" | "hidden" | "attached" | "detached" } = {}): Promise<void> {
    const waiting = this.context.waiting(options, "state");
    const { state = "visible" } = options;
    const condition = lookup<Init<v1.ExpectRequest>>("state", state, WAITS);
    await this.context.api.element.expect({ ...waiting, locator: this.query, ...condition }, options);
  }

  /** As it is rendered. */
  async text(options: WaitOptions = {}): Promise<string> {
    return (await this.#read(options)).text;
  }

  /** The same as `text`. */
  async innerText(options: WaitOptions = {}): Promise<string> {
    return await this.text(options);
  }

  /** As it is in a page's markup, with what is hidden. On a native screen, use `text`. */
  async textContent(options: WaitOptions = {}): Promise<string> {
    return await this.evaluate("element => element.textContent", undefined, options);
  }

  /** The texts of the matches now. */
  async allInnerTexts(options: Abortable = {}): Promise<string[]> {
    return await gather(
      (paging) =>
        this.context.api.element.find({ ...paging, locator: this.query, text: true }, known(options, "signal")),
      (page) => page.elements.map((element) => element.text),
    );
  }

  async inputValue(options: WaitOptions = {}): Promise<string> {
    const { value, element } = await this.#read(options);
    if (value === undefined) throw new NotActionableError(`${element?.line} is not a field, so it has no value`);
    return value;
  }

  async getAttribute(name: string, options: WaitOptions = {}): Promise<string | null> {
    return (await this.#read(options, { attribute: string("name", name) })).attribute ?? null;
  }

  /** With the element's own tag. */
  async html(options: WaitOptions = {}): Promise<string> {
    return (await this.#read(options, { html: true })).html;
  }

  /** In the page's viewport. Null while it is hidden. */
  async boundingBox(options: WaitOptions = {}): Promise<v1.Rect | null> {
    const { element } = await this.#read(options);
    return (element?.states.includes("visible") && element.bounds) || null;
  }

  /** Whether any match shows now. */
  async isVisible(options: Abortable = {}): Promise<boolean> {
    return (await this.filter({ visible: true }).count(options)) > 0;
  }

  async isHidden(options: Abortable = {}): Promise<boolean> {
    return !(await this.isVisible(options));
  }

  async isEnabled(options: WaitOptions = {}): Promise<boolean> {
    return await this.#is("enabled", options);
  }

  async isDisabled(options: WaitOptions = {}): Promise<boolean> {
    return !(await this.#is("enabled", options));
  }

  async isEditable(options: WaitOptions = {}): Promise<boolean> {
    return await this.#is("editable", options);
  }

  async isChecked(options: WaitOptions = {}): Promise<boolean> {
    const { line, states = [] } = (await this.#read(options)).element ?? {};
    if (states.includes("checked") || states.includes("checkable")) return states.includes("checked");
    throw new NotActionableError(`${line} is not a checkbox, radio button or switch`);
  }

  /** Calls a function in the page with the element and `argument`. Values go as JSON. */
  async evaluate<Result = unknown, Argument = undefined, Target = PageElement>(
    script: string | ((element: Target, argument: Argument) => Result | Promise<Result>),
    argument?: Argument,
    options: WaitOptions = {},
  ): Promise<Result> {
    return await this.context.evaluate(this.query, script, argument, options);
  }

  async snapshot(options: WaitOptions & { maxChars?: number } = {}): Promise<v1.SnapshotResponse> {
    const request = { ...this.context.waiting(options, "maxChars"), locator: this.query, maxChars: options.maxChars };
    return await this.context.api.element.snapshot(request, options);
  }

  /** Those that find this element alone, best first. */
  async selectors(options: WaitOptions = {}): Promise<v1.Selector[]> {
    const request = { ...this.context.waiting(options), locator: this.query, containers: true, pageSize: 1 };
    return (await this.context.api.element.listSelectors(request, options)).elements.flatMap((own) => own.selectors);
  }

  async screenshot(options: ScreenshotOptions = {}): Promise<Buffer> {
    return await this.context.screenshot({ locator: this.query }, options);
  }

  #at(position?: Point): Init<v1.Position> {
    return { locator: this.query, offset: point("position", position) };
  }

  #acting(options: ActionOptions, own?: string) {
    return { ...this.context.acting(options, own), locator: this.query };
  }

  #read(options: WaitOptions, more: Init<v1.ReadRequest> = {}): Promise<v1.ReadResponse> {
    return this.context.api.element.read({ ...this.context.waiting(options), locator: this.query, ...more }, options);
  }

  async #is(state: v1.State, options: WaitOptions): Promise<boolean> {
    return (await this.#read(options)).element?.states.includes(state) ?? false;
  }
}

function queryOf(name: string, locator: Locator): Query {
  if (!(locator instanceof Locator)) throw mistyped(name, "a Locator", locator);
  return locator.query;
}
