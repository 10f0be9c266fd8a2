// Input as events that we make, followed by what the browser would do about real ones.

import { closest, elementAt, focusedElement, lineage } from "../../page/src/dom.ts";
import { emit } from "../../page/src/guard.ts";
import type { Point } from "../../page/src/protocol.ts";
import { actOnKey, type Key } from "./keys.ts";

type Step =
  | { kind: "move"; point: Point }
  | { kind: "press" | "release"; button: number; count: number }
  | { kind: "wheel"; by: Point }
  | ({ kind: "keyDown" | "keyUp" } & Key);

const FOCUSABLE = "a[href], button, input, select, textarea, summary, [tabindex], [contenteditable]";
const BUTTON_BITS = [1, 4, 2];
const held = new Set<string>();
let pointer: Point = { x: 0, y: 0 };
let buttons = 0;
let hovered: Element[] = [];
let pressed: Element | undefined;

const common = (shifted = false) => ({
  bubbles: true,
  cancelable: true,
  composed: true,
  view: window,
  altKey: held.has("Alt"),
  ctrlKey: held.has("Control"),
  metaKey: held.has("Meta"),
  shiftKey: shifted || held.has("Shift"),
});
const mouse = (more: MouseEventInit = {}) => ({
  ...common(),
  clientX: pointer.x,
  clientY: pointer.y,
  buttons,
  ...more,
});
const underPointer = () => elementAt(pointer) ?? document.documentElement;

/** Returns whether the page let both through. */
function fire(target: Element, type: string, more?: MouseEventInit): boolean {
  const init = { ...mouse(more), pointerId: 1, pointerType: "mouse", isPrimary: true };
  const wanted = emit(target, new PointerEvent(`pointer${type}`, init));
  // Cancelling a pointer's press takes the mouse's events away.
  return (wanted || type !== "down") && emit(target, new MouseEvent(`mouse${type}`, init));
}

function move(point: Point): void {
  pointer = point;
  const [before, now] = [hovered, [...lineage(underPointer())]];
  hovered = now;
  const alone = { bubbles: false, cancelable: false, composed: false };
  if (before[0] !== now[0]) {
    if (before[0]) fire(before[0], "out", { relatedTarget: now[0] });
    for (const left of before.filter((element) => !now.includes(element))) fire(left, "leave", alone);
    fire(underPointer(), "over", { relatedTarget: before[0] });
    for (const entered of now.filter((element) => !before.includes(element)).reverse()) fire(entered, "enter", alone);
  }
  fire(underPointer(), "move");
}

function press(button: number, count: number): void {
  buttons |= BUTTON_BITS[button] ?? 0;
  const target = underPointer();
  pressed = target;
  if (fire(target, "down", { button, detail: count })) {
    const focusable = closest(target, (element) => element.matches(FOCUSABLE));
    if (focusable) (focusable as HTMLElement).focus({ preventScroll: true });
    else (focusedElement() as HTMLElement | null)?.blur();
    if (!document.hasFocus()) window.focus();
  }
  if (button === 2) emit(target, new MouseEvent("contextmenu", mouse({ button })));
}

function release(button: number, count: number): void {
  buttons &= ~(BUTTON_BITS[button] ?? 0);
  const target = underPointer();
  fire(target, "up", { button, detail: count });
  const around = pressed ? [...lineage(pressed)] : [];
  const clicked = closest(target, (element) => around.includes(element));
  if (!clicked || clicked.closest(":disabled")?.matches("button, input, select, textarea")) return;
  const init = mouse({ button, detail: count });
  emit(clicked, new PointerEvent(button === 0 ? "click" : "auxclick", { ...init, pointerType: "mouse" }));
  if (button === 0 && count === 2) emit(clicked, new MouseEvent("dblclick", init));
}

function key(type: "keydown" | "keyup", which: Key): void {
  if (type === "keydown") held.add(which.key);
  else held.delete(which.key);
  const init = {
    ...common(which.shifted),
    key: which.key,
    code: which.code,
    keyCode: which.keyCode,
    which: which.keyCode,
  };
  const target = () => focusedElement() ?? document.documentElement;
  if (!emit(target(), new KeyboardEvent(type, init)) || type === "keyup") return;
  const types = !!which.text && !init.ctrlKey && !init.metaKey && !init.altKey;
  const charCode = which.text?.codePointAt(0);
  if (types && !emit(target(), new KeyboardEvent("keypress", { ...init, charCode, keyCode: charCode }))) return;
  actOnKey(target(), which, init);
}

export function synthesize(step: Step): void {
  switch (step.kind) {
    case "move":
      move(step.point);
      break;
    case "press":
      press(step.button, step.count);
      break;
    case "release":
      release(step.button, step.count);
      break;
    case "wheel":
      emit(underPointer(), new WheelEvent("wheel", { ...mouse(), deltaX: step.by.x, deltaY: step.by.y }));
      break;
    default:
      key(step.kind === "keyDown" ? "keydown" : "keyup", step);
  }
}
