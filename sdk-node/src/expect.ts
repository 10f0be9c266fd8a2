// Assertions. The service repeats each until it holds, or fails with an `ExpectationError` at its timeout.

import { type Text, textMatch, type WaitOptions } from "./arguments.js";
import { flag, type Init, integer, isObject, mistyped, string } from "./codec.js";
import type { Context, Query } from "./context.js";
import type * as v1 from "./generated/v1.js";
import { Locator } from "./locator.js";
import { ExpectationError } from "./outcome.js";
import { Page } from "./page.js";

export interface TextOptions extends WaitOptions {
  ignoreCase?: boolean;
}

abstract class Assertions {
  #negated = false;

  /** @internal */
  constructor(
    protected readonly context: Context,
    private readonly locator: Query | undefined,
    private readonly message: string | undefined,
  ) {}

  /** Waits for the opposite. */
  get not(): this {
    const kind = this.constructor as new (...parts: unknown[]) => this;
    const opposite = new kind(this.context, this.locator, this.message);
    opposite.#negated = !this.#negated;
    return opposite;
  }

  /** @internal `own` names the assertion's other options. */
  protected async holds(condition: Init<v1.ExpectRequest>, options: WaitOptions, own?: string): Promise<void> {
    const negate = this.#negated !== (condition.negate ?? false);
    const request = { ...condition, ...this.context.waiting(options, own), locator: this.locator, negate };
    try {
      await this.context.api.element.expect(request, options);
    } catch (error) {
      if (error instanceof ExpectationError && this.message) {
        const headed = `${this.message}\n${error.message}`;
        error.stack = error.stack?.replace(error.message, () => headed);
        error.message = headed;
      }
      throw error;
    }
  }
}

/** Texts match by case, with white space normalized. Values and attributes match as they are. */
export class LocatorAssertions extends Assertions {
  /** Some match shows. */
  async toBeVisible(options: WaitOptions = {}): Promise<void> {
    await this.holds({ state: "visible" }, options);
  }

  /** No match shows, or there is none. */
  async toBeHidden(options: WaitOptions = {}): Promise<void> {
    await this.holds({ state: "visible", negate: true }, options);
  }

  async toBeAttached(options: WaitOptions = {}): Promise<void> {
    await this.holds({ state: "attached" }, options);
  }

  async toBeEnabled(options: WaitOptions = {}): Promise<void> {
    await this.holds({ state: "enabled" }, options);
  }

  async toBeDisabled(options: WaitOptions = {}): Promise<void> {
    await this.holds({ state: "enabled", negate: true }, options);
  }

  async toBeEditable(options: WaitOptions = {}): Promise<void> {
    await this.holds({ state: "editable" }, options);
  }

  async toBeChecked(options: WaitOptions & { checked?: boolean } = {}): Promise<void> {
    await this.holds({ state: "checked", negate: !flag("checked", options?.checked ?? true) }, options, "checked");
  }

  async toBeFocused(options: WaitOptions = {}): Promise<void> {
    await this.holds({ state: "focused" }, options);
  }

  async toHaveCount(count: number, options: WaitOptions = {}): Promise<void> {
    await this.holds({ count: integer("count", count) }, options);
  }

  /** The whole text. An array gives the texts of all matches, in order. */
  async toHaveText(expected: Text | readonly Text[], options: TextOptions = {}): Promise<void> {
    const whole = (text: Text) => textMatch("expected", text, false, options?.ignoreCase);
    const condition = Array.isArray(expected)
      ? { texts: { texts: expected.map(whole) } }
      : { text: whole(expected as Text) };
    await this.holds(condition, options, "ignoreCase");
  }

  async toContainText(expected: Text, options: TextOptions = {}): Promise<void> {
    await this.holds({ text: textMatch("expected", expected, true, options?.ignoreCase) }, options, "ignoreCase");
  }

  async toHaveValue(value: Text, options: WaitOptions = {}): Promise<void> {
    await this.holds({ value: textMatch("value", value) }, options);
  }

  /** With no `value`, any will do. */
  toHaveAttribute(name: string, options?: WaitOptions): Promise<void>;
  toHaveAttribute(name: string, value: Text, options?: WaitOptions): Promise<void>;
  async toHaveAttribute(name: string, ...rest: (Text | WaitOptions | undefined)[]): Promise<void> {
    const [second, third] = rest;
    const isAny = rest.length === 0 || (!third && isObject(second));
    const attribute = { name: string("name", name), value: isAny ? undefined : textMatch("value", second as Text) };
    await this.holds({ attribute }, ((isAny ? second : third) ?? {}) as WaitOptions);
  }

  /** The whole attribute. */
  async toHaveClass(expected: Text, options: WaitOptions = {}): Promise<void> {
    await this.holds({ attribute: { name: "class", value: textMatch("expected", expected) } }, options);
  }
}

export class PageAssertions extends Assertions {
  /** The whole URL; a relative one starts from `baseUrl`. */
  async toHaveURL(url: Text, options: TextOptions = {}): Promise<void> {
    await this.holds({ url: this.context.urlMatch(url, options?.ignoreCase) }, options, "ignoreCase");
  }

  async toHaveTitle(title: Text, options: WaitOptions = {}): Promise<void> {
    await this.holds({ title: textMatch("title", title) }, options);
  }
}

/** `message` heads the error, should the assertion fail. */
export function expect(actual: Locator, message?: string): LocatorAssertions;
export function expect(actual: Page, message?: string): PageAssertions;
export function expect(actual: Locator | Page, message?: string): LocatorAssertions | PageAssertions {
  if (actual instanceof Locator) return new LocatorAssertions(actual.context, actual.query, message);
  if (actual instanceof Page) return new PageAssertions(actual.context, undefined, message);
  throw mistyped("actual", "a Locator or a Page (other values are for your test runner's expect)", actual);
}
