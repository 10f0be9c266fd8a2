// Whether an element is at rest. Watching frames is slow, so that is done only when something could be moving it.

import { nextFrame, sleep } from "./clock.ts";
import { lineage } from "./dom.ts";
import { mutations } from "./mutations.ts";
import { knownRoots } from "./roots.ts";
import { tickers } from "./timers.ts";

const RECENT = 100;
const KEYFRAME_FIELDS = /^(offset|computedOffset|easing|composite)$/;
const PAINT = /color|shadow|background|outline|fill|stroke|filter|radius|decoration/i;

function animatedProperties(animation: Animation): string[] {
  const keyframes = animation.effect instanceof KeyframeEffect ? animation.effect.getKeyframes() : [];
  return keyframes.flatMap(Object.keys).filter((name) => !KEYFRAME_FIELDS.test(name) && !PAINT.test(name));
}

const isRunning = (animation: Animation) =>
  animation.playState === "running" && animation.timeline instanceof DocumentTimeline;
const moves = (animation: Animation) => animatedProperties(animation).some((name) => !/opacity|visibility/.test(name));

/** Milliseconds until it ends; infinite if it never does. */
export function timeLeft(animation: Animation): number {
  const end = Number(animation.effect?.getComputedTiming().endTime ?? 0);
  return (end - Number(animation.currentTime ?? 0)) / Math.abs(animation.playbackRate);
}

/** The running animations that change more than colours. */
export function runningAnimations(): Animation[] {
  return [document, ...knownRoots()]
    .flatMap((root) => root.getAnimations())
    .filter((animation) => isRunning(animation) && animatedProperties(animation).length > 0);
}

let lastScroll = Number.NEGATIVE_INFINITY;

export function noteScroll(event: Event): void {
  lastScroll = event.type === "scrollend" ? Number.NEGATIVE_INFINITY : performance.now();
}

export function isScrolling(): boolean {
  return performance.now() - lastScroll < RECENT / 2;
}

export async function isAtRest(element: Element): Promise<boolean> {
  const ancestors = new Set(lineage(element));
  let suspect = isScrolling();
  for (const animation of runningAnimations().filter(moves)) {
    const { target, pseudoElement } = animation.effect as KeyframeEffect;
    const carriesIt = !!target && !pseudoElement && ancestors.has(target);
    if (!Number.isFinite(timeLeft(animation))) {
      if (carriesIt) return true;
    } else if (carriesIt && !(target === element && animation instanceof CSSTransition)) {
      return false;
    } else suspect = true;
  }
  const now = performance.now();
  const stepping = tickers().filter(({ born }) => now - Math.max(born, mutations.lastRestyle) < RECENT);
  if (!suspect && stepping.length === 0) return true;

  const place = () => JSON.stringify(element.getBoundingClientRect());
  const before = place();
  await Promise.all([nextFrame().then(nextFrame), sleep(Math.max(0, ...stepping.map(({ delay }) => delay)))]);
  return place() === before;
}
