// What the browser has measured of this document, in the shape of the proto's PerformanceReport.

const SLOW_RESOURCE = 500;
const MAX_ENTRIES = 100;
/** Shifts add up while they are this close, and for this long, as in Core Web Vitals. */
const SHIFT_GAP = 1000;
const SHIFT_WINDOW = 5000;

type Shift = PerformanceEntry & { value: number; hadRecentInput: boolean };

/** Undefined where the browser does not measure it. */
function observed(type: string): PerformanceEntry[] | undefined {
  if (!PerformanceObserver.supportedEntryTypes.includes(type)) return undefined;
  const observer = new PerformanceObserver(() => {});
  observer.observe({ type, buffered: true });
  const entries = [...observer.takeRecords()];
  observer.disconnect();
  return entries;
}

function worstBurst(shifts: Shift[]): number {
  let [worst, sum, first, last] = [0, 0, 0, Number.NEGATIVE_INFINITY];
  for (const { startTime, value } of shifts.filter((shift) => !shift.hadRecentInput)) {
    if (startTime - last > SHIFT_GAP || startTime - first > SHIFT_WINDOW) [sum, first] = [0, startTime];
    [sum, last] = [sum + value, startTime];
    worst = Math.max(worst, sum);
  }
  return worst;
}

/** Gives the time, on a clock that the next document shares. */
export function startTimeline(): number {
  performance.setResourceTimingBufferSize(10_000);
  return performance.timeOrigin + performance.now();
}

export function timeline(started: number) {
  const since = started - performance.timeOrigin;
  const recent = (entries: PerformanceEntry[]) => [...entries].filter((entry) => entry.startTime >= since);
  const ofType = (type: string) => recent(performance.getEntriesByType(type));
  const round = (time: number | undefined) => (time === undefined ? undefined : Math.round(time * 10) / 10);
  const listed = (entries: PerformanceEntry[]) =>
    entries.slice(0, MAX_ENTRIES).map(({ name, startTime, duration }) => ({
      name: name.slice(0, 2000),
      startMs: round(startTime),
      durationMs: round(duration),
    }));
  const [load] = performance.getEntriesByType("navigation") as PerformanceNavigationTiming[];
  const paint = (name: string) => round(performance.getEntriesByName(name, "paint")[0]?.startTime);
  const [resources, shifts] = [ofType("resource"), observed("layout-shift")];
  const slow = resources.filter(({ duration }) => duration > SLOW_RESOURCE).sort((a, b) => b.duration - a.duration);
  return {
    url: location.href,
    firstByteMs: round(load?.responseStart),
    domContentLoadedMs: round(load?.domContentLoadedEventEnd || undefined),
    loadMs: round(load?.loadEventEnd || undefined),
    firstPaintMs: paint("first-paint"),
    firstContentfulPaintMs: paint("first-contentful-paint"),
    largestContentfulPaintMs: round(observed("largest-contentful-paint")?.at(-1)?.startTime),
    layoutShift: shifts && worstBurst(recent(shifts) as Shift[]),
    resourceCount: resources.length,
    resources: listed(resources),
    slowResources: listed(slow),
    marks: listed(ofType("mark")),
    measures: listed(performance.getEntriesByType("measure").filter((it) => it.startTime + it.duration >= since)),
  };
}
