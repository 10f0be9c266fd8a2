// For classic WebDriver, which sends one command at a time and tells nothing by itself. Work that takes long becomes a
// job to ask about, and each answer carries what has happened since the last.

import { runsScripts } from "./clock.ts";
import { watchDepartures } from "./departure.ts";
import { descendants, isFrame } from "./dom.ts";
import { isWebKit } from "./engine.ts";
import { idOf, numberDocument, remembered } from "./ids.ts";
import { catchUpOnListeners } from "./listeners.ts";
import { mutations } from "./mutations.ts";
import { onText, start } from "./script.ts";
import { portableMethods } from "./substitutes.ts";

interface Request {
  /** The document that is meant. A survey gives it to one that has no number yet. */
  number: number;
  survey?: true;
  /** A document's number, and how much of its news the service has. It does not read every answer. */
  heard?: [number, number];
  /** It is the top document, and no frame has been given the focus since it was. */
  hasKeyboard?: boolean;
  call?: [method: string, args: never[]];
  /** For a caller's script. */
  element?: number;
  job?: number;
  /** How long the work is waited for, in milliseconds. */
  wait: number;
}
type Outcome = { json: string } | { thrown: string };

const MAX_NEWS = 2000;
const { stringify } = JSON;
const later = setTimeout.bind(window);
const call = start(portableMethods);
const jobs = new Map<number, Promise<Outcome>>();
let lastJob = 0;
const news: string[] = [];
/** How many came before those. */
let newsBefore = 0;
let numbered: [document: Document, number: number] | undefined;
let frames: [batches: number, elements: Element[]] | undefined;

let touched = 0;

const touch = () => {
  touched = Date.now();
};
for (const type of ["focusin", "pointerdown"]) addEventListener(type, touch, { capture: true });
// The page is not told how the focus goes from frame to frame with WebDriver.
for (const type of ["focus", "blur"]) {
  addEventListener(type, (event) => event.target === window && event.stopImmediatePropagation(), { capture: true });
}
catchUpOnListeners(descendants(document));
onText("news", (json) => news.length < MAX_NEWS && news.push(json));
watchDepartures((departure) => news.push(stringify({ departure })));
addEventListener("beforeunload", () => news.push(stringify({ unloading: {} })));
// A page that comes back from the history is a new document to the service.
addEventListener("pagehide", () => {
  numbered = undefined;
  news.length = 0;
});

function liveFrames(): Element[] {
  if (frames?.[0] !== mutations.batches || !runsScripts)
    frames = [mutations.batches, descendants(document).filter(isFrame)];
  return frames[1].filter((frame) => frame.isConnected);
}

function poll(request: Request, done: (answer: unknown[]) => void, script?: (element?: Element) => Promise<string>) {
  if (request.survey && numbered?.[0] !== document) {
    [numbered, frames] = [[document, request.number], undefined];
    numberDocument(request.number);
    void call(request.number, "title", []);
  }
  // WebKit gives each frame the focus as WebDriver turns to it, but never gives it back to the top.
  if (request.hasKeyboard && isWebKit && window.length > 0) window.focus();
  const number = numbered?.[0] === document ? numbered[1] : 0;
  const [heardOf, heard = 0] = request.heard ?? [];
  if (heardOf === number) newsBefore += news.splice(0, heard - newsBefore).length;
  let isDone = false;
  const finish = (outcome: object, elements: Element[] = []) => {
    if (isDone) return;
    isDone = true;
    const [timing] = performance.getEntriesByType("navigation") as PerformanceNavigationTiming[];
    const state = { url: location.href, origin: location.origin, ready: document.readyState, touched };
    const report = { number, ...state, status: timing?.responseStatus ?? 0, news, newsBefore, ...outcome };
    done([stringify(report), ...elements]);
  };
  if (request.survey) return finish({ frames: liveFrames().map(idOf) }, liveFrames());
  if (number !== request.number) return finish({});

  const [method, [first] = []] = request.call ?? [];
  if (method === "focus" || (first as { probe?: { select: boolean } } | undefined)?.probe?.select) touch();
  const job = request.job ?? ++lastJob;
  const work = request.call ? call(number, ...request.call) : script?.(remembered(request.element ?? 0));
  const settle = work?.then(
    (json) => ({ json }),
    (error) => ({ thrown: `${error}` }),
  );
  if (settle) jobs.set(job, settle);
  jobs.get(job)?.then((outcome) => {
    if (!isDone) jobs.delete(job);
    finish(outcome);
  });
  // Where scripts are switched off no timer runs, and only a verdict takes any time.
  if (runsScripts) later(() => finish({ job }), request.wait);
  else if (request.wait === 0) queueMicrotask(() => finish({ job }));
}

Object.assign(globalThis, { [Symbol.for("touchline")]: poll });
