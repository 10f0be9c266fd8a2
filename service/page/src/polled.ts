// For classic WebDriver, which sends one command at a time and tells nothing by itself. Work that takes long becomes a
// job to ask about, and each answer carries what has happened since the last.

import { watchDepartures } from "./departure.ts";
import { descendants, isFrame } from "./dom.ts";
import { idOf, numberDocument, remembered } from "./ids.ts";
import { mutations } from "./mutations.ts";
import { onText, start } from "./script.ts";
import { portableMethods } from "./substitutes.ts";

interface Request {
  /** The document that is meant. A survey gives it to one that has no number yet. */
  number: number;
  survey?: true;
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
let news: string[] = [];
let numbered: [document: Document, number: number] | undefined;
let frames: [batches: number, elements: Element[]] | undefined;

onText("news", (json) => news.length < MAX_NEWS && news.push(json));
watchDepartures((departure) => news.push(stringify({ departure })));
addEventListener("beforeunload", () => news.push(stringify({ unloading: {} })));
// A page that comes back from the history is a new document to the service.
addEventListener("pagehide", () => {
  numbered = undefined;
});

/** Without scripts, a frame would never answer. */
function liveFrames(): Element[] {
  if (frames?.[0] !== mutations.batches) {
    const runsScripts = (frame: Element) => frame.getAttribute("sandbox")?.includes("allow-scripts") ?? true;
    frames = [mutations.batches, descendants(document).filter(isFrame).filter(runsScripts)];
  }
  return frames[1].filter((frame) => frame.isConnected);
}

function poll(request: Request, done: (answer: unknown[]) => void, script?: (element?: Element) => Promise<string>) {
  if (request.survey && numbered?.[0] !== document) {
    [numbered, frames] = [[document, request.number], undefined];
    numberDocument(request.number);
    void call(request.number, "title", []);
  }
  const number = numbered?.[0] === document ? numbered[1] : 0;
  let isDone = false;
  const finish = (outcome: object, elements: Element[] = []) => {
    if (isDone) return;
    isDone = true;
    const [timing] = performance.getEntriesByType("navigation") as PerformanceNavigationTiming[];
    const state = { url: location.href, origin: location.origin, ready: document.readyState };
    const report = { number, ...state, status: timing?.responseStatus ?? 0, news, ...outcome };
    news = [];
    done([stringify(report), ...elements]);
  };
  if (request.survey) return finish({ frames: liveFrames().map(idOf) }, liveFrames());
  if (number !== request.number) return finish({});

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
  later(() => finish({ job }), request.wait);
}

Object.assign((globalThis as unknown as { touchline: object }).touchline, { poll });
