// One element as a line of a snapshot.

import { CONTROL_ROLES, flagsOf, isEditingHost, nameOf, roleOf } from "./aria.ts";
import { isFrame, isPassword, parentOf } from "./dom.ts";
import { idOf } from "./ids.ts";
import { listensFor } from "./listeners.ts";
import type { UiNode } from "./protocol.ts";
import { itemOf, markupHint, textNear } from "./surroundings.ts";
import { normalize, shorten, shownText } from "./text.ts";

const MAX_NAME = 200;
const MAX_VALUE = 500;
const MAX_OPTIONS = 25;
const VALUELESS_INPUTS = ["button", "submit", "reset", "image", "checkbox", "radio"];
const POINTING_CURSORS = /^(pointer|grab|move|[a-z]+-resize)$/;

/** Their surroundings stay part of their identity, even when their namesakes have gone. */
const onceVague = new WeakSet<Element>();

export function pointsAtItself(cursor: string, parentCursor: string): boolean {
  return cursor !== parentCursor && POINTING_CURSORS.test(cursor);
}

/** Whether something other than the cursor says that an element with no control role takes input. */
export function takesInput(element: Element): boolean {
  const declared =
    element.hasAttributes() &&
    (element.getAttribute("draggable") === "true" || Number.parseInt(element.getAttribute("tabindex") ?? "", 10) >= 0);
  return (declared || listensFor("pointer", element)) && !element.matches("html, body");
}

/** One of several like children, for which their parent's listener stands. */
export function isListItem(element: Element): boolean {
  if (element.matches("li, tr")) return true;
  const sibling = element.previousElementSibling ?? element.nextElementSibling;
  const kind = element.classList[0];
  return !!kind && sibling?.localName === element.localName && sibling.classList[0] === kind;
}

/** The text beside these says nothing about them. */
export function isRegion(role: string): boolean {
  return role === "canvas" || role === "iframe" || role === "generic";
}

/** The role that a snapshot shows. */
export function shownRole(element: Element): string {
  const role = roleOf(element);
  if (CONTROL_ROLES.has(role) || role === "heading") return role;
  if (isFrame(element)) return "iframe";
  if (element instanceof HTMLCanvasElement) return "canvas";
  const parent = parentOf(element);
  const clickable =
    takesInput(element) ||
    (!!parent && takesInput(parent) && isListItem(element)) ||
    pointsAtItself(getComputedStyle(element).cursor, parent ? getComputedStyle(parent).cursor : "");
  return clickable && !["row", "cell", "gridcell", "columnheader", "img"].includes(role)
    ? "clickable"
    : role || "generic";
}

function shownName(element: Element, role: string): string {
  const name = nameOf(element);
  if (name || !["clickable", "generic"].includes(role)) return shorten(name, MAX_NAME);
  if (role === "generic" && scrolls(element, getComputedStyle(element))) return "";
  const [firstLine] = shownText(element).split("\n");
  return shorten(firstLine || normalize(element.querySelector("img[alt]")?.getAttribute("alt") ?? ""), MAX_NAME);
}

export function scrolls(element: Element, style: CSSStyleDeclaration): boolean {
  if (element === document.scrollingElement || element === document.documentElement) return false;
  const { overflowY } = style;
  if (overflowY === "visible") return false;
  const lets = (overflow: string) => overflow === "auto" || overflow === "scroll";
  return (
    (lets(overflowY) && element.scrollHeight > element.clientHeight + 1) ||
    (lets(style.overflowX) && element.scrollWidth > element.clientWidth + 1)
  );
}

/** What a field holds, or undefined for other elements. */
export function heldValue(element: Element): string | undefined {
  if (element instanceof HTMLInputElement) {
    return element.type === "file" ? [...(element.files ?? [])].map((file) => file.name).join(", ") : element.value;
  }
  if (element instanceof HTMLTextAreaElement || element instanceof HTMLSelectElement) return element.value;
  if (element instanceof HTMLProgressElement || element instanceof HTMLMeterElement) return String(element.value);
  if (element instanceof HTMLElement && element.isContentEditable) return element.innerText.replace(/\n$/, "");
  return element.getAttribute("aria-valuenow") ?? undefined;
}

function shownValue(element: Element, role: string): string | undefined {
  if (isPassword(element)) return undefined;
  if (element instanceof HTMLInputElement && VALUELESS_INPUTS.includes(element.type)) return undefined;
  if (element instanceof HTMLSelectElement) return [...element.selectedOptions].map(({ label }) => label).join(", ");
  if (element instanceof HTMLElement && element.isContentEditable && !isEditingHost(element)) return undefined;
  const value = element.getAttribute("aria-valuetext") ?? heldValue(element);
  return value ?? (role === "combobox" || role === "textbox" ? shownText(element).split("\n")[0] : undefined);
}

function formatOf(element: Element, role: string): string | undefined {
  if (role === "slider") {
    const limit = (name: string) => element.getAttribute(`aria-value${name}`) ?? element.getAttribute(name);
    return `${limit("min") ?? 0}..${limit("max") ?? 100}`;
  }
  const types = ["date", "time", "datetime-local", "month", "week", "color", "file", "password"];
  return element instanceof HTMLInputElement && types.includes(element.type) ? element.type : undefined;
}

/** A node that can be acted on. `near` is set where it is part of the element's identity. */
export function controlNode(element: Element, role: string, depth: number): UiNode {
  const node: UiNode = { depth, role, name: shownName(element, role), id: idOf(element) };
  const flags = flagsOf(element, role);
  if (flags.length > 0) node.flags = flags;
  if (role === "link") {
    node.url = shorten(element.getAttribute("href") ?? "", MAX_NAME);
  } else {
    const value = shownValue(element, role);
    if (value) node.value = shorten(value, MAX_VALUE);
    node.format = formatOf(element, role);
    // Lists reuse their nodes for other items, and the buttons in them keep their names.
    if (itemOf(element)) node.near = textNear(element, role);
  }
  if (onceVague.has(element)) node.near ??= textNear(element, role);
  if (element instanceof HTMLSelectElement) {
    const labels = [...element.options].filter((option) => !option.hidden).map((option) => normalize(option.label));
    const more = labels.length > MAX_OPTIONS ? [`… ${labels.length - MAX_OPTIONS} more`] : [];
    node.options = [...labels.slice(0, MAX_OPTIONS), ...more];
  }
  if (!node.name && isRegion(role)) {
    node.hint = markupHint(element);
  } else if (!node.name) {
    markVague(node, element);
    if (!node.near || ["button", "link", "clickable", "img"].includes(role)) node.hint = markupHint(element);
  }
  return node;
}

export function markVague(node: UiNode, element: Element): void {
  onceVague.add(element);
  node.vague = true;
  node.near ??= textNear(element, node.role);
}

/** For messages about an element that is in the way. */
export function mention(element: Element): string {
  const id = element.getAttribute("id");
  const [firstClass] = element.classList;
  const tag = `<${element.localName}${id ? `#${id}` : firstClass ? `.${firstClass}` : ""}>`;
  const text = nameOf(element) || shownText(element).replaceAll("\n", " ");
  return text ? `${tag} ${JSON.stringify(shorten(text, 60))}` : tag;
}
