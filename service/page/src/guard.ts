// Stands between the browser and the page while input is on its way, and swallows what lands on the wrong element.

import { reaches } from "./aim.ts";
import { isDisabled, roleOf } from "./aria.ts";
import { runsScripts } from "./clock.ts";
import { closest, contains, elementAt, focusedElement, isPassword } from "./dom.ts";
import { holdsFocus } from "./focus.ts";
import { idOf } from "./ids.ts";
import { missedSome } from "./listeners.ts";
import type { Delivery, Gesture } from "./protocol.ts";
import { boxesOf } from "./reach.ts";
import { textNear } from "./surroundings.ts";
import { noteInput } from "./timers.ts";

const PRESS_EVENTS = ["pointerdown", "mousedown"];
const POINTER_EVENTS = [...PRESS_EVENTS, "pointerup", "mouseup", "click", "auxclick", "dblclick", "contextmenu"];
const KEY_EVENTS = ["keydown", "keypress", "beforeinput", "input", "keyup"];
const MODIFIERS = ["Alt", "Control", "Meta", "Shift"];
// A guard whose service has gone must not block a person's input for good.
const LIFETIME = 10_000;

abstract class Guard {
  readonly verdict = Promise.withResolvers<Delivery | null>();
  /** Null until some of the input is seen, which it never is where listeners do not run. */
  protected delivery: Delivery | null = runsScripts ? null : "landed";
  strokes = 0;
  /** All of its input has landed, so nobody needs to take it down. */
  isSpent = false;
  #keyIsDown = false;
  #expected = Number.POSITIVE_INFINITY;
  #reached = 0;
  lastUse = performance.now();

  abstract handle(event: Event): void;

  /** Gives the verdict early, since the input may start a navigation that holds up any later question. */
  expect(steps: number): void {
    this.#expected = steps;
    this.reached(this.#reached);
  }

  /** A step is a stroke, or a whole click. */
  protected reached(steps: number): void {
    this.#reached = steps;
    if (steps > 0 && steps >= this.#expected) this.finish();
  }

  finish(): void {
    this.verdict.resolve(this.delivery);
    this.isSpent = this.delivery === "landed";
  }

  protected swallow(event: Event, afterStrokes = 0): void {
    event.preventDefault();
    event.stopImmediatePropagation();
    if (!this.isSwallowing) this.delivery = { swallowed: { afterStrokes } };
  }

  protected get isSwallowing(): boolean {
    return this.delivery instanceof Object;
  }

  /** A stroke is a key other than a modifier, or text that arrives with no key. */
  protected countStroke(event: Event): boolean {
    if (event instanceof KeyboardEvent && MODIFIERS.includes(event.key)) return false;
    const starts = event.type === "keydown" || (event.type === "beforeinput" && !this.#keyIsDown);
    if (event.type === "keydown" || event.type === "keyup") this.#keyIsDown = event.type === "keydown";
    this.strokes += Number(starts);
    return starts;
  }
}

/** For the documents that the input is not meant for. */
class Barrier extends Guard {
  handle(event: Event): void {
    if (event.type === "pointermove" || event.type === "focusout") return;
    this.countStroke(event);
    this.swallow(event);
  }
}

class DropWatcher extends Guard {
  handle(event: Event): void {
    if (event.type === "drop") this.delivery = "dropped";
  }
}

/** The element that moved away between press and release, and so still waits for its click. */
let halfClicked: WeakRef<Element> | undefined;

const surroundingsOf = (element: Element) => textNear(element, roleOf(element));

class PointerGuard extends Guard {
  #target: Element;
  readonly #surroundings: string;
  readonly #gesture: Gesture;
  readonly #resumes: boolean;
  #releases = 0;

  constructor(target: Element, gesture: Gesture) {
    super();
    this.#target = target;
    this.#surroundings = surroundingsOf(target);
    this.#gesture = gesture;
    this.#resumes = gesture === "click" && halfClicked?.deref() === target;
    halfClicked = undefined;
  }

  handle(event: Event): void {
    if (!(event instanceof MouseEvent)) return;
    if (this.#gesture === "hover") {
      this.delivery = this.#hits(event) ? "landed" : { swallowed: { afterStrokes: 0 } };
    } else if (event.type === "pointermove") {
      return;
    } else if (this.isSwallowing || (event.type === "pointerdown" && !this.#welcomesPress(event))) {
      this.swallow(event, this.#releases);
    } else if (PRESS_EVENTS.includes(event.type)) {
      this.delivery ??= "landed";
      // The page has had this press already.
      if (this.#resumes) event.stopImmediatePropagation();
    } else if (event.type === "pointerup" && this.#gesture !== "drag") {
      this.#handleRelease(event);
    }
  }

  override finish(): void {
    // A listener that came before ours may have hidden the events, and a click must not be sent twice.
    if (missedSome && (this.#target.matches(":hover") || !this.#target.isConnected)) this.delivery ??= "landed";
    super.finish();
  }

  #welcomesPress(event: MouseEvent): boolean {
    // The first click of two may have rendered the target anew.
    if (this.#releases > 0) this.#target = this.#rerendering(event) ?? this.#target;
    return this.#hits(event) && !isDisabled(this.#target);
  }

  #handleRelease(event: MouseEvent): void {
    if (this.#gesture === "click" && !this.#hits(event)) {
      // With another row's button in its place, the target is reported as having slipped away for good.
      const unclicked = this.#rerendering(event) ?? (this.#lookalike(event) ? this.#target : this.#displaced(event));
      this.delivery = unclicked ? { slipped: idOf(unclicked) } : "pressedOnly";
      halfClicked = unclicked && !this.#resumes ? new WeakRef(unclicked) : undefined;
      if (unclicked) event.stopImmediatePropagation();
    } else if (this.#gesture === "click" && isDisabled(this.#target)) {
      this.delivery = "pressedOnly";
    }
    if (this.#gesture === "click") this.finish();
    else this.reached(++this.#releases);
  }

  #hits(event: MouseEvent): boolean {
    const path = event.composedPath();
    if (path.includes(this.#target)) return true;
    const receiver = path.find((node) => node instanceof Element);
    // The path stops at a closed root. Elsewhere it is trusted over a hit test, as the layout may have changed since.
    const inner = receiver?.shadowRoot && elementAt({ x: event.clientX, y: event.clientY });
    const hit = inner && contains(receiver, inner) ? inner : receiver;
    return !!hit && reaches(hit, this.#target);
  }

  #rerendering(event: MouseEvent): Element | undefined {
    const lookalike = this.#lookalike(event);
    return lookalike && surroundingsOf(lookalike) === this.#surroundings ? lookalike : undefined;
  }

  /** What has taken the place of a target that has gone, if it looks the same. */
  #lookalike({ clientX: x, clientY: y }: MouseEvent): Element | undefined {
    const { isConnected, localName, textContent } = this.#target;
    const hit = !isConnected && elementAt({ x, y });
    return hit
      ? closest(hit, (other) => other.localName === localName && other.textContent === textContent)
      : undefined;
  }

  /** The target, if it has only moved or shrunk. One that is covered by the menu that the press opened needs no click. */
  #displaced({ clientX: x, clientY: y }: MouseEvent): Element | undefined {
    const target = this.#target;
    const isUnderPointer = boxesOf(target).some(
      (box) => x >= box.left && x <= box.right && y >= box.top && y <= box.bottom,
    );
    const hit = elementAt({ x, y });
    const isCovered = isUnderPointer && !!hit && !reaches(hit, target);
    return target.checkVisibility({ visibilityProperty: true }) && !isCovered ? target : undefined;
  }
}

class KeyGuard extends Guard {
  readonly #target: Element;
  #landed = 0;
  /** The focus moved on because of our keys, as with Tab or the boxes of a one-time code. */
  #handedOver = false;
  #lastEvent: Event | undefined;

  constructor(target: Element) {
    super();
    this.#target = target;
  }

  handle(event: Event): void {
    if (event.type === "focusout") {
      const duringOurKey = !!this.#lastEvent && this.#lastEvent.eventPhase !== Event.NONE;
      // The rest of a password goes nowhere else, and a field that is being removed hands nothing over.
      this.#handedOver ||= duringOurKey && !isPassword(this.#target) && !!(event as FocusEvent).relatedTarget;
      return;
    }
    if (!KEY_EVENTS.includes(event.type)) return;
    const key = event instanceof KeyboardEvent ? event.key : "";
    if (MODIFIERS.includes(key)) return;
    const startsStroke = this.countStroke(event);
    if (this.isSwallowing || (startsStroke && !this.#isWelcome())) {
      this.swallow(event, this.#landed);
      return;
    }
    this.#lastEvent = event;
    if (!startsStroke) return;
    this.delivery = "landed";
    this.#handedOver ||= key.length > 1 && !["Backspace", "Delete"].includes(key);
    this.reached(++this.#landed);
  }

  #isWelcome(): boolean {
    if (this.#handedOver || holdsFocus(this.#target)) return true;
    const { maxLength = -1, value = "" } = this.#target as Partial<HTMLInputElement>;
    const wasReplaced = !this.#target.isConnected && focusedElement()?.localName === this.#target.localName;
    return this.#landed > 0 && (wasReplaced || (maxLength > 0 && value.length >= maxLength));
  }
}

let guard: Guard | undefined;

const emitted = new WeakSet<Event>();

/** Dispatches input of our own making, which guards take for the browser's. Returns whether it was let through. */
export function emit(target: EventTarget, event: Event): boolean {
  emitted.add(event);
  return target.dispatchEvent(event);
}

function onEvent(event: Event): void {
  if (!event.isTrusted && !emitted.has(event)) return;
  if (event.type !== "pointermove" && event.type !== "focusout") noteInput(event);
  if (!guard || guard.isSpent) return;
  if (performance.now() - guard.lastUse > LIFETIME) {
    disarm();
    return;
  }
  if (event.type !== "pointermove") guard.lastUse = performance.now();
  guard.handle(event);
}

/** Run before the page's scripts, so that ours are the first listeners, and again as `document.open` removes them. */
export function listenForInput(): void {
  for (const type of [...POINTER_EVENTS, ...KEY_EVENTS, "drop", "pointermove", "focusout"]) {
    addEventListener(type, onEvent, { capture: true });
  }
}

export function arm(target: Element, gesture: Gesture): void {
  disarm();
  guard = gesture === "keys" ? new KeyGuard(target) : new PointerGuard(target, gesture);
}

export function bar(): void {
  disarm();
  guard = new Barrier();
}

export function watchDrop(): void {
  disarm();
  guard = new DropWatcher();
}

export function verdict(steps: number): Promise<Delivery | null> | null {
  guard?.expect(steps);
  return guard?.verdict.promise ?? null;
}

/** Takes the guard down, and gives its verdict on what it has seen. */
export function conclude(): Promise<Delivery | null> | undefined {
  const verdict = guard?.verdict.promise;
  disarm();
  return verdict;
}

/** Returns how many strokes the guard saw. */
export function disarm(): number {
  const strokes = guard?.strokes ?? 0;
  guard?.finish();
  guard = undefined;
  return strokes;
}
