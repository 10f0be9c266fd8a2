// What a person can see and get to.

import { childrenOf, closest, contains, elementAt, labelsOf, lineage } from "./dom.ts";
import type { Point, Rect } from "./protocol.ts";
import { knownRoots } from "./roots.ts";

/** The boxes that the element is drawn in. One that has no box of its own is drawn in its children's. */
export function boxesOf(node: Node): DOMRect[] {
  const filled = (boxes: DOMRectList) => [...boxes].filter((box) => box.width > 0 && box.height > 0);
  if (node instanceof Text) {
    const range = document.createRange();
    range.selectNode(node);
    return filled(range.getClientRects());
  }
  if (!(node instanceof Element)) return [];
  if (node instanceof HTMLAreaElement) return areaBoxes(node);
  const own = filled(node.getClientRects());
  if (own.length > 0) return own;
  // A level or upright line has no area, but its stroke has.
  if (node instanceof SVGGeometryElement) {
    const lines = [...node.getClientRects()].filter(({ width, height }) => width + height > 0);
    return lines.map(({ x, y, width, height }) => new DOMRect(x - 1, y - 1, width + 2, height + 2));
  }
  const style = getComputedStyle(node);
  return style.display === "none" || style.overflowY !== "visible" ? [] : childrenOf(node).flatMap(boxesOf);
}

function imageOf(area: HTMLAreaElement): HTMLImageElement | undefined {
  const name = area.closest("map")?.name;
  return [...document.images].find((image) => image.useMap === `#${name}` && isVisible(image));
}

function areaBoxes(area: HTMLAreaElement): DOMRect[] {
  const image = imageOf(area)?.getBoundingClientRect();
  if (!image) return [];
  const numbers = area.coords.match(/-?[\d.]+/g)?.map(Number) ?? [];
  if (numbers.length < 3) return [image];
  const [x = 0, y = 0, radius = 0] = numbers;
  const corners = numbers.length === 3 ? [x - radius, y - radius, x + radius, y + radius] : numbers;
  const [xs = [], ys = []] = [0, 1].map((axis) => corners.filter((_, index) => index % 2 === axis));
  const [left, top] = [Math.min(...xs), Math.min(...ys)];
  return [new DOMRect(image.x + left, image.y + top, Math.max(...xs) - left, Math.max(...ys) - top)];
}

export function boundsOf(element: Element): Rect {
  const own = element.getBoundingClientRect();
  const { x, y, width, height } = own.width > 0 && own.height > 0 ? own : (boxesOf(element)[0] ?? own);
  return { x, y, width, height };
}

export function isRendered(element: Element): boolean {
  const boxed = closest(element, (ancestor) => getComputedStyle(ancestor).display !== "contents");
  return boxed?.checkVisibility() === true;
}

/** A box with no room that cuts off what is in it, such as a folded accordion. */
export function isCollapsed(box: DOMRect, style: CSSStyleDeclaration): boolean {
  return (box.height === 0 || box.width === 0) && style.overflowY !== "visible" && style.display !== "contents";
}

export function isVisible(element: Element): boolean {
  const list = element instanceof HTMLOptionElement && element.closest("select");
  if (list) return isVisible(list);
  if (element instanceof HTMLAreaElement) return imageOf(element) !== undefined;
  if (!isRendered(element) || getComputedStyle(element).visibility !== "visible") return false;
  if (boxesOf(element).length === 0) return false;
  for (const ancestor of lineage(element)) {
    if (ancestor === document.body) break;
    const style = getComputedStyle(ancestor);
    if (isCollapsed(ancestor.getBoundingClientRect(), style)) return false;
    if (isPositioned(style)) break;
  }
  return true;
}

/** The label of a checkbox, radio button or file input whose own box is styled away, or the image of a map's area. */
export function standInFor(element: Element): Element | undefined {
  if (element instanceof HTMLAreaElement) return imageOf(element);
  const replaceable = element instanceof HTMLInputElement && ["checkbox", "radio", "file"].includes(element.type);
  return replaceable ? labelsOf(element).find(isVisible) : undefined;
}

export function isShown(element: Element): boolean {
  return isVisible(element) || standInFor(element) !== undefined;
}

export function isWithheld(element: Element): boolean {
  return element.hasAttribute("inert") || element.getAttribute("aria-hidden") === "true";
}

export function isPositioned(style: CSSStyleDeclaration): boolean {
  return style.position === "fixed" || style.position === "absolute";
}

export function viewportBox(): DOMRect {
  return new DOMRect(0, 0, innerWidth, innerHeight);
}

export function overlap(a: Rect, b: Rect): DOMRect | undefined {
  const [x, y] = [Math.max(a.x, b.x), Math.max(a.y, b.y)];
  const [right, bottom] = [Math.min(a.x + a.width, b.x + b.width), Math.min(a.y + a.height, b.y + b.height)];
  return right > x && bottom > y ? new DOMRect(x, y, right - x, bottom - y) : undefined;
}

export function centreOf(box: Rect): Point {
  return { x: box.x + box.width / 2, y: box.y + box.height / 2 };
}

function isOnTop(element: Element): boolean {
  const seen = overlap(boundsOf(element), viewportBox());
  const hit = seen && elementAt(centreOf(seen));
  return !!hit && contains(element, hit);
}

/** The dialog that keeps a person from the rest of the page: a modal `<dialog>`, or one over a backdrop. */
export function activeModal(): Element | undefined {
  const dialogs = [document, ...knownRoots()]
    .flatMap((root) => [...root.querySelectorAll("dialog[open], [role=dialog], [role=alertdialog]")])
    .filter((dialog) => isVisible(dialog) && isOnTop(dialog));
  return dialogs.findLast((dialog) => dialog.matches(":modal")) ?? (hasBackdrop() ? dialogs.at(-1) : undefined);

  function hasBackdrop(): boolean {
    const coversAll = (element: Element) => {
      const box = element.getBoundingClientRect();
      return box.width >= innerWidth * 0.95 && box.height >= innerHeight * 0.95;
    };
    const isBackdropAt = (share: number) => {
      const hit = elementAt({ x: innerWidth * share, y: innerHeight * share });
      if (!hit) return false;
      if (dialogs.some((dialog) => contains(dialog, hit))) return true;
      if (hit === document.documentElement) return getComputedStyle(document.body).pointerEvents === "none";
      return coversAll(hit) && closest(hit, (layer) => isPositioned(getComputedStyle(layer))) !== undefined;
    };
    return dialogs.length > 0 && [0.03, 0.97].every(isBackdropAt);
  }
}

/** Whether all that is in `element` is in front: it is the modal dialog, or a menu or toast drawn over it. */
export function isInFront(element: Element, modal: Element): boolean {
  if (element === modal) return true;
  return isPositioned(getComputedStyle(element)) && !contains(element, modal) && isOnTop(element);
}

export function isReachable(element: Element, modal: Element | undefined): boolean {
  if (!isShown(element) || closest(element, isWithheld)) return false;
  return !modal || closest(element, (ancestor) => isInFront(ancestor, modal)) !== undefined;
}
