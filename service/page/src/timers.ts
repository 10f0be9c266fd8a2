// The page's timers, and which of them are work that an action started rather than a loop that goes on anyway.

interface Timer {
  kind: string;
  delay: number;
  due: number;
  /** When the first timer of this chain was set. */
  born: number;
  /** How many timers of the same callback and delay led up to it. */
  repeats: number;
  cleared: boolean;
}

/** How long a reply waits for timers, in milliseconds. */
export interface Patience {
  longestDelay: number;
  /** How long a chain of repeats is followed: long enough for a scripted animation. */
  longestChain: number;
}

const TICK = 100;
const live = new Map<string, Timer>();
const latestOfSignature = new Map<string, Timer>();
let lastInput: Event | undefined;
let sweepAt = 200;

export function noteInput(event: Event): void {
  lastInput = event;
}

// Timeouts and intervals share their ids.
const keyOf = (kind: string, id: string) => (kind === "frame" ? `f${id}` : id);

export function noteTimer(detail: string): void {
  const [kind = "", id = "", rawDelay, size] = detail.split(",");
  const delay = Math.max(0, Number(rawDelay) || 0);
  const now = performance.now();
  const signature = `${kind},${delay},${size}`;
  const before = latestOfSignature.get(signature);
  const setByInput = !!lastInput && lastInput.eventPhase !== Event.NONE;
  const fired = before && !before.cleared && before.due <= now + 1 ? before : undefined;
  const looping = !!fired && fired.repeats >= 2 && now - fired.due < 1000;
  const follows = fired && !setByInput && (looping || fired.due >= (lastInput?.timeStamp ?? 0)) ? fired : undefined;
  const repeats = follows ? follows.repeats + 1 : 0;
  const timer = { kind, delay, due: now + delay, born: follows?.born ?? now, repeats, cleared: false };
  latestOfSignature.set(signature, timer);
  live.set(keyOf(kind, id), timer);
  if (live.size > sweepAt) {
    forgetFired(now - 1000);
    sweepAt = live.size + 200;
    if (latestOfSignature.size > 1000) latestOfSignature.clear();
  }
}

export function noteCleared(detail: string): void {
  const [kind = "", id = ""] = detail.split(",");
  const timer = live.get(keyOf(kind, id));
  // Loops often clear the timer that has just fired.
  if (timer) timer.cleared = timer.due > performance.now();
  live.delete(keyOf(kind, id));
}

function forgetFired(before: number): void {
  for (const [key, timer] of live) if (timer.kind !== "interval" && timer.due < before) live.delete(key);
}

/** Callbacks are not wrapped, so a timer counts as fired once one of ours that was due after it has. */
export function awaitedTimers(
  since: number,
  firedUpTo: Record<"frame" | "timeout", number>,
  patience: Patience,
): Timer[] {
  const now = performance.now();
  return [...live.values()].filter(({ kind, delay, due, born, repeats }) => {
    if (born < since || delay > patience.longestDelay) return false;
    const young = now - born + delay <= patience.longestChain;
    if (kind === "interval") return young;
    const freeRepeats = patience.longestChain > TICK && delay <= 350 ? 1 : 0;
    return due >= firedUpTo[kind === "frame" ? "frame" : "timeout"] && (young || repeats <= freeRepeats);
  });
}

export function hasTimerDueWithin(milliseconds: number): boolean {
  const now = performance.now();
  return [...live.values()].some(({ kind, delay, due }) =>
    kind === "interval" ? delay <= milliseconds : due > now - TICK && due < now + milliseconds,
  );
}

/** The timers that could be stepping an animation right now. */
export function tickers(): Timer[] {
  const now = performance.now();
  return [...live.values()].filter(({ kind, delay, due, repeats }) => {
    if (delay > TICK) return false;
    return kind === "interval" || due > now || ((kind === "frame" || repeats > 0) && now - due < TICK / 2);
  });
}
