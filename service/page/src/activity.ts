// The work that this document still has under way.

import { nextFrame, nextTask, sleep } from "./clock.ts";
import { isScrolling, runningAnimations, timeLeft } from "./motion.ts";
import { mutations, startKeepingMessages } from "./mutations.ts";
import { awaitedTimers, hasTimerDueWithin, type Patience, tickers } from "./timers.ts";

const AFTER_ACTION: Patience = { longestDelay: 1000, longestChain: 600 };
// Pages set many timers while they load that nobody waits for.
const AFTER_LOAD: Patience = { longestDelay: 350, longestChain: 100 };
const LONGEST_ANIMATION = 1000;
const LONGEST_WAIT_FOR_IMAGES = 1000;

let since = 0;
let patience = AFTER_LOAD;
let sawHistoryChange = false;
const firedUpTo = { frame: 0, timeout: 0 };

/** From now on, new work is the action's. */
export function watch(): void {
  since = performance.now();
  patience = AFTER_ACTION;
  startKeepingMessages();
}

export function noteHistoryChange(): void {
  sawHistoryChange = true;
}

/** Lets what is due run, then names what is left. */
export async function pendingWork(): Promise<string[]> {
  for (let turn = 0, seen = -1; turn < 10 && (seen !== mutations.batches || sawHistoryChange); turn++) {
    [seen, sawHistoryChange] = [mutations.batches, false];
    await nextTask();
    await runDueTimers();
    await nextTask();
  }
  const isNew = ({ startTime }: Animation) => startTime === null || Number(startTime) >= since - 20;
  const work = {
    "the document is loading": isLoading(),
    "a timer": awaitedTimers(since, firedUpTo, patience).length > 0,
    "an animation": runningAnimations().some((each) => isNew(each) && timeLeft(each) <= LONGEST_ANIMATION),
    scrolling: isScrolling(),
  };
  return Object.entries(work).flatMap(([label, isUnderWay]) => (isUnderWay ? [label] : []));
}

async function runDueTimers(): Promise<void> {
  const now = performance.now();
  const due = awaitedTimers(since, firedUpTo, patience).filter((timer) => timer.due <= now + 1);
  if (due.some(({ kind }) => kind === "frame")) {
    await nextFrame();
    firedUpTo.frame = now;
  }
  if (due.some(({ kind }) => kind === "timeout")) {
    await sleep(1);
    firedUpTo.timeout = now;
  }
}

function isLoading(): boolean {
  if (document.readyState === "complete") return false;
  const [timing] = performance.getEntriesByType("navigation") as PerformanceNavigationTiming[];
  const parsed = timing?.domContentLoadedEventEnd;
  // After `document.write` with no `close`, a document stays "loading" for good.
  if (document.readyState === "loading") return !parsed && !!timing && !timing.name.startsWith("about:");
  return !parsed || performance.now() - parsed < LONGEST_WAIT_FOR_IMAGES;
}

export function isAnimating(): boolean {
  return tickers().length > 0 || runningAnimations().some((animation) => timeLeft(animation) <= LONGEST_ANIMATION);
}

/** Whether nothing in the document could change it within that time. */
export function isIdleFor(milliseconds: number): boolean {
  const animating = runningAnimations().some((animation) => timeLeft(animation) <= milliseconds);
  return document.readyState === "complete" && !animating && !hasTimerDueWithin(milliseconds);
}
