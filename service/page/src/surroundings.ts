// What tells a control from its like when its name does not.

import { isControl, TOGGLE_ROLES } from "./aria.ts";
import { childrenOf, parentOf } from "./dom.ts";
import { normalize, shorten, shownText } from "./text.ts";

const MAX_CHARS = 50;
const MAX_LEVELS = 5;
const MAX_SIBLINGS = 6;
const ITEM = "li, tr, article, [role=row], [role=listitem], [role=article]";
const FIELD_ROLES = new Set(["textbox", "searchbox", "combobox", "listbox", "spinbutton", "slider"]);

/** The row, list item or card that the element belongs to. */
export function itemOf(element: Element): Element | undefined {
  let ancestor = parentOf(element);
  for (let level = 0; ancestor && level < MAX_LEVELS; level++, ancestor = parentOf(ancestor)) {
    if (ancestor.matches(ITEM)) return ancestor;
  }
  return undefined;
}

/** It depends on the element alone, so a ref can be checked without walking the page. */
export function textNear(element: Element, role: string): string {
  const isCaptioned = FIELD_ROLES.has(role) || TOGGLE_ROLES.has(role);
  const item = itemOf(element);
  // A field's caption is beside it. Where a table has one field a row, that is also the row's title.
  const beside = () => textBeside(element, TOGGLE_ROLES.has(role), item);
  const title = () => titleOf(item ?? element, element);
  const text = isCaptioned && item?.localName !== "tr" ? beside() || title() : title() || beside();
  return shorten(text, MAX_CHARS);
}

const isNoCaption = (element: Element) => element.localName !== "a" && isControl(element);

/** The first words of the closest box that has some, with the numbers that lead up to them. */
function titleOf(from: Element, element: Element): string {
  let box: Element | null = from;
  for (let level = 0; box && level < MAX_LEVELS; level++, box = parentOf(box)) {
    if (box === element) continue;
    // In a long flat box the first words belong to something else.
    if (box !== from && (box === document.body || box.childElementCount > 2 * MAX_SIBLINGS)) break;
    const skip = (inner: Element) => inner === element || isNoCaption(inner) || inner.matches(`ul, ol, table, ${ITEM}`);
    const lines = shownText(box, skip).split("\n");
    const worded = lines.findIndex((line) => /\p{L}/u.test(line));
    const title = lines.slice(0, worded < 0 ? 1 : worded + 1).join(" ");
    if (/[\p{L}\p{N}]/u.test(title)) return title;
  }
  return "";
}

function textBeside(element: Element, afterFirst: boolean, limit: Element | undefined): string {
  let node = element;
  for (let level = 0; level < MAX_LEVELS && node !== limit; level++) {
    const parent = parentOf(node);
    if (!parent || node === document.body) break;
    const siblings = childrenOf(parent);
    const index = siblings.indexOf(node);
    const before = () => firstText(siblings.slice(Math.max(0, index - MAX_SIBLINGS), index).reverse(), -1);
    const after = () => firstText(siblings.slice(index + 1, index + 1 + MAX_SIBLINGS), 0);
    const text = afterFirst ? after() || before() : before() || after();
    if (text) return text;
    node = parent;
  }
  return "";
}

function firstText(nodes: Node[], line: 0 | -1): string {
  for (const node of nodes) {
    if (node instanceof Element && isNoCaption(node)) continue;
    const text =
      node instanceof Element ? shownText(node, isNoCaption) : node instanceof Text ? normalize(node.data) : "";
    if (/[\p{L}\p{N}]/u.test(text)) return text.split("\n").at(line) ?? "";
  }
  return "";
}

/** What the markup calls a control that has no name: its id, classes, icon or image. */
export function markupHint(element: Element): string {
  if (element instanceof SVGGeometryElement) {
    const { width, height } = element.getBoundingClientRect();
    const style = getComputedStyle(element);
    const paint = element.localName === "line" || style.fill === "none" ? "stroke" : "fill";
    return `${element.localName} ${element.getAttribute(paint) ?? style[paint]} ${Math.round(width)}x${Math.round(height)}`;
  }
  const icon = element.querySelector("use, img, i, svg, [class*=icon]");
  const picture = icon?.querySelector("use") ?? icon ?? element;
  const file = picture.getAttribute("src") ?? picture.getAttribute("href") ?? picture.getAttribute("xlink:href");
  const clues = [
    element.getAttribute("data-testid") ?? element.getAttribute("id") ?? element.getAttribute("name"),
    file?.startsWith("data:") ? null : file?.split(/[/#]/).at(-1)?.split("?")[0],
    icon?.getAttribute("class"),
    element.getAttribute("class"),
  ];
  return shorten(normalize(clues.filter(Boolean).join(" ")), 40) || element.localName;
}
