// Scrolls the box that a person's wheel would.

import { nextFrame } from "./clock.ts";
import { descendants, lineage } from "./dom.ts";
import { scrolls } from "./node.ts";
import type { Point } from "./protocol.ts";
import { activeModal, overlap, viewportBox } from "./reach.ts";

export type Scrolled = "moved" | "atEnd" | "nothingScrolls";

// What was at the edge stays in view.
const SHARE_OF_BOX = 0.85;

/** `direction` is a unit step along one axis. */
export async function scroll(from: Element | undefined, direction: Point, distance: number): Promise<Scrolled> {
  const box = scrollerFor(from, direction.y !== 0);
  if (!box) return "nothingScrolls";
  const before = [box.scrollLeft, box.scrollTop].join();
  const step = distance || (direction.y ? box.clientHeight : box.clientWidth) * SHARE_OF_BOX;
  box.scrollBy({ left: direction.x * step, top: direction.y * step, behavior: "instant" });
  if ([box.scrollLeft, box.scrollTop].join() === before) return "atEnd";
  await afterScrollHandlers();
  return "moved";
}

/** Scroll events fire with the next frame, and intersection observers after it. */
export async function afterScrollHandlers(): Promise<void> {
  await nextFrame();
  await nextFrame();
}

function scrollerFor(from: Element | undefined, vertical: boolean): Element | undefined {
  const overflows = (box: Element) =>
    vertical ? box.scrollHeight > box.clientHeight + 1 : box.scrollWidth > box.clientWidth + 1;
  const canScroll = (box: Element) => overflows(box) && scrolls(box, getComputedStyle(box));
  const area = (box: Element) => {
    const seen = overlap(box.getBoundingClientRect(), viewportBox());
    return seen ? seen.width * seen.height : 0;
  };
  const largestIn = (scope: Element | Document) =>
    descendants(scope)
      .filter(canScroll)
      .sort((a, b) => area(b) - area(a))[0];

  const page = document.scrollingElement ?? document.documentElement;
  const start = from ?? activeModal();
  const own = start && ([...lineage(start)].find(canScroll) ?? largestIn(start));
  if (own) return own;
  return overflows(page) ? page : from ? undefined : largestIn(document);
}
