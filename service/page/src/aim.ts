// Finds a point where the pointer really hits an element.

import { enclosingControl, isDisabled } from "./aria.ts";
import { closest, contains, elementAt, labelsOf, lineage } from "./dom.ts";
import { isGecko, isWebKit } from "./engine.ts";
import { isAtRest } from "./motion.ts";
import { mention } from "./node.ts";
import { type Point, type Readiness, Refusal } from "./protocol.ts";
import {
  boundsOf,
  boxesOf,
  centreOf,
  isPositioned,
  isShown,
  isVisible,
  overlap,
  standInFor,
  viewportBox,
} from "./reach.ts";

export interface Aim {
  offset: Point | null;
  needsEnabled: boolean;
  despiteMotion: boolean;
}

export interface Spot extends Point {
  scrolled: boolean;
}

// The centre, then points around it, for targets that are partly covered.
const SHARES = [0.5, 0.15, 0.85].flatMap((y) => [0.5, 0.15, 0.85].map((x) => ({ x, y })));

/** Whether input on `hit` reaches `target`. */
export function reaches(hit: Element, target: Element): boolean {
  if (contains(target, hit)) return true;
  const control = enclosingControl(hit);
  // A link inside a label takes the click for itself.
  const throughLabel = (label: Element) => contains(label, hit) && !(control && contains(label, control));
  if (labelsOf(target).some(throughLabel)) return true;
  if (target instanceof HTMLLabelElement && target.control === hit) return true;
  // The caption of a button, which lets the pointer through to it.
  return hit === enclosingControl(target) && getComputedStyle(target).pointerEvents === "none";
}

export async function aimAt(target: Element, aim: Aim): Promise<Readiness<Spot>> {
  if (!isShown(target)) return { Err: "hidden" };
  if (target instanceof HTMLOptionElement && boxesOf(target).length === 0) {
    throw new Refusal("INVALID_ARGUMENT", "the pointer cannot reach a native list's option; use select on the list");
  }
  const labelled = closest(target, (element) => element instanceof HTMLLabelElement) as HTMLLabelElement | undefined;
  const disabled = isDisabled(target) || (!enclosingControl(target) && !!labelled?.control?.matches(":disabled"));
  if (aim.needsEnabled && disabled) return { Err: "disabled" };
  if (!aim.despiteMotion && !(await isAtRest(standInFor(target) ?? target))) return { Err: "moving" };
  if (!target.isConnected) throw new Refusal("STALE_REF", "the element was removed");

  const surfaces = [target, standInFor(target)].filter(
    (element): element is Element => !!element && isVisible(element),
  );
  const scrolled = surfaces.at(-1) ?? target;
  const spot = whileScrolling(
    target,
    () => surfaces.flatMap((surface) => pointsOn(surface, aim.offset)),
    (block) => {
      scrolled.scrollIntoView({ block, inline: "center", behavior: "instant" });
      if (aim.offset) scrollPointIntoView(scrolled, offsetPoint(scrolled, aim.offset));
    },
  );
  // A wrapper may be all disabled button.
  const hit = aim.needsEnabled && "Ok" in spot ? elementAt(spot.Ok) : null;
  return hit?.closest("button, input, select, textarea")?.matches(":disabled") ? { Err: "disabled" } : spot;
}

/** Where a point in a frame's viewport lies in this document, provided that nothing covers it here. */
export async function liftPoint(frame: Element, point: Point, despiteMotion: boolean): Promise<Readiness<Spot>> {
  if (!isVisible(frame)) return { Err: "hidden" };
  if (!despiteMotion && !(await isAtRest(frame))) return { Err: "moving" };
  return whileScrolling(
    frame,
    () => [pointInParent(frame, point)].filter(isInViewport),
    (block) => {
      frame.scrollIntoView({ block, inline: "center", behavior: "instant" });
      scrollPointIntoView(frame, pointInParent(frame, point));
    },
  );
}

/** Tries the page as it is, then scrolled three ways, which gets the target out from under sticky bars. */
function whileScrolling(
  target: Element,
  points: () => Point[],
  scroll: (block: ScrollLogicalPosition) => void,
): Readiness<Spot> {
  let blocker: Element | undefined;
  for (const block of [undefined, "center", "end", "start"] as const) {
    if (block) scroll(block);
    let onInnerControl: Point | undefined;
    for (const point of points().map(reachable)) {
      const hit = hitOn(target, point);
      if (hit && reaches(hit, target)) {
        // A card's centre may be a button that does something else.
        const control = enclosingControl(hit);
        if (!control || control === target || !contains(target, control))
          return { Ok: { ...point, scrolled: !!block } };
        onInnerControl ??= point;
      } else if (hit && (block === "center" || !blocker)) blocker = hit;
    }
    if (onInnerControl) return { Ok: { ...onInnerControl, scrolled: !!block } };
  }
  scroll("center");
  return { Err: blocker ? { covered: describeBlocker(blocker, target) } : "outOfView" };
}

/** WebDriver's pointer goes to whole pixels. */
const reachable = ({ x, y }: Point): Point => (isGecko || isWebKit ? { x: Math.floor(x), y: Math.floor(y) } : { x, y });

/** Firefox's hit test stops at an image with a map, though its events go on to the area. */
function hitOn(target: Element, point: Point): Element | null {
  const hit = elementAt(point);
  const map = isGecko && target instanceof HTMLAreaElement && target.closest("map");
  return map && hit instanceof HTMLImageElement && hit.useMap === `#${map.name}` ? target : hit;
}

function describeBlocker(hit: Element, target: Element): string {
  const modal = document.querySelector("dialog:modal");
  if (modal && !contains(modal, target)) return `the modal ${mention(modal)}`;
  if (contains(hit, target)) return `${mention(hit)}, to which it lets the pointer through`;
  const layer = closest(hit, (element) => isPositioned(getComputedStyle(element)) && !contains(element, target));
  return mention(layer ?? hit);
}

function isInViewport({ x, y }: Point): boolean {
  return x >= 0 && y >= 0 && x < innerWidth && y < innerHeight;
}

function offsetPoint(element: Element, offset: Point): Point {
  const { x, y } = boundsOf(element);
  return { x: x + offset.x, y: y + offset.y };
}

function pointsOn(element: Element, offset: Point | null): Point[] {
  if (offset) return [offsetPoint(element, offset)].filter(isInViewport);
  const boxes = boxesOf(element).flatMap((box) => overlap(box, viewportBox()) ?? []);
  const largeEnough = boxes.filter(({ width, height }) => width * height > 1).slice(0, 4);
  return SHARES.flatMap(({ x, y }) =>
    largeEnough.map((box) => ({ x: box.x + box.width * x, y: box.y + box.height * y })),
  );
}

/** For an element larger than the viewport, of which `scrollIntoView` may show the wrong part. */
function scrollPointIntoView(element: Element, point: Point): void {
  if (isInViewport(point)) return;
  const middle = centreOf(viewportBox());
  const scroller = closest(element, (box) => box.scrollTop > 0 || box.scrollLeft > 0) ?? document.scrollingElement;
  scroller?.scrollBy({ left: point.x - middle.x, top: point.y - middle.y, behavior: "instant" });
}

/** Any flat transform takes a box's centre to the centre of its bounds, so only scale, skew and rotation are needed. */
export function pointInParent(frame: Element, { x, y }: Point): Point {
  let matrix = new DOMMatrix();
  for (const ancestor of lineage(frame)) {
    const { transform, rotate, scale, zoom } = getComputedStyle(ancestor);
    const [scaleX = 1, scaleY = scaleX] = scale === "none" ? [] : scale.split(" ").map(Number);
    const own = new DOMMatrix()
      .rotate(Number.parseFloat(rotate) || 0)
      .scale(scaleX, scaleY)
      .scale(Number(zoom) || 1);
    matrix = own.multiply(new DOMMatrix(transform)).multiply(matrix);
  }
  const { paddingLeft, paddingTop } = getComputedStyle(frame);
  const { offsetWidth, offsetHeight, clientLeft, clientTop } = frame as HTMLElement;
  const dx = x + clientLeft + Number.parseFloat(paddingLeft) - offsetWidth / 2;
  const dy = y + clientTop + Number.parseFloat(paddingTop) - offsetHeight / 2;
  const centre = centreOf(frame.getBoundingClientRect());
  return { x: centre.x + matrix.a * dx + matrix.c * dy, y: centre.y + matrix.b * dx + matrix.d * dy };
}
