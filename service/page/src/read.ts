// Facts about one element.

import * as aria from "./aria.ts";
import { descendants, focusedElement, isPassword, lineage } from "./dom.ts";
import { controlNode, heldValue, markVague, shownRole } from "./node.ts";
import type { Rect, UiNode } from "./protocol.ts";
import { boundsOf, isShown } from "./reach.ts";
import { normalize, shownText, sourceText } from "./text.ts";

export interface Description {
  node: UiNode;
  bounds: Rect;
  visible: boolean;
  focused: boolean;
  editable: boolean;
}

export function describe(element: Element, vague: boolean): Description {
  const node = controlNode(element, shownRole(element), 0);
  if (vague) markVague(node, element);
  const takesText = element.matches("input, textarea, select") || (element as HTMLElement).isContentEditable === true;
  return {
    node,
    bounds: boundsOf(element),
    visible: isShown(element),
    focused: focusedElement() === element,
    editable: takesText && !aria.isDisabled(element) && !aria.isReadOnly(element),
  };
}

export interface Reading {
  text: string;
  written: string | null;
  value: string | null;
  attribute: string | null;
  html: string;
  password: boolean;
}

/** `innerText` follows `text-transform`, which snapshots and selectors do not. */
function asWritten(element: Element, rendered: string): string | null {
  const squeeze = (text: string) => text.replace(/\s/g, "");
  if (squeeze(element.textContent) === squeeze(rendered)) return null;
  const written = shownText(element);
  return squeeze(written).toUpperCase() === squeeze(rendered).toUpperCase() ? written : null;
}

export function read(element: Element, attribute: string, html: boolean): Reading {
  const hasShadow = [element, ...descendants(element)].some((inner) => inner.shadowRoot || inner.localName === "slot");
  const plain = element instanceof HTMLElement && !hasShadow && element.localName !== "input";
  const text = plain ? element.innerText : shownText(element) || sourceText(element);
  return {
    text,
    written: plain ? asWritten(element, text) : null,
    value: heldValue(element) ?? null,
    attribute: attribute ? element.getAttribute(attribute) : null,
    html: html ? element.outerHTML : "",
    password: isPassword(element),
  };
}

/** More is cut by the service, after it has masked secrets. */
const MAX_MARKUP_CHARS = 4000;

export function markupOf(element: Element) {
  const cut = (text: string) => text.slice(0, MAX_MARKUP_CHARS);
  const value = heldValue(element);
  return {
    tag: element.localName,
    attributes: [...element.attributes].map(({ name, value }) => [name, cut(value)]),
    text: value === undefined ? cut(normalize(shownText(element))) : "",
    value: value === undefined ? null : cut(value),
    password: isPassword(element),
  };
}

/**
 * Changes when the element or what is in it moves or is resized, as a slider's thumb does with its value.
 * Null for a canvas, whose content cannot be seen.
 */
export function layoutPrint(element: Element): string | null {
  if (element instanceof HTMLCanvasElement) return null;
  const thumb = element.matches("input[type=range]") ? heldValue(element) : "";
  // Scrolling to the other end of a drag must not count.
  const ancestors = [...lineage(element)].slice(1);
  const left = ancestors.reduce((sum, box) => sum + box.scrollLeft, 0);
  const top = ancestors.reduce((sum, box) => sum + box.scrollTop, 0);
  const boxes = [element, ...descendants(element).slice(0, 200)].map(boundsOf).filter(({ width }) => width > 0);
  return [thumb, boxes.map(({ x, y, width, height }) => [x + left, y + top, width, height].map(Math.round))].join();
}
