// The script in each document's isolated world. The service calls it through `touchline.call`.

import * as activity from "./activity.ts";
import { type Aim, aimAt, liftPoint, pointInParent } from "./aim.ts";
import { defineAliases } from "./aliases.ts";
import { withAriaCaches } from "./aria.ts";
import { showBanner } from "./banner.ts";
import { matchedHere, takeCensus } from "./census.ts";
import { ancestorsOf, contains, elementAt, focusedElement, isFrame, openClosedRoots } from "./dom.ts";
import { fieldOf, popupOf, setSelected, setValue, takesAnyLine } from "./field.ts";
import { type Caret, focus } from "./focus.ts";
import * as guard from "./guard.ts";
import { attached, elementOf, idOf, numberDocument, remembered } from "./ids.ts";
import { defineIndexedLabels } from "./labels.ts";
import { noteListener } from "./listeners.ts";
import { noteScroll } from "./motion.ts";
import { observe, takeMessages } from "./mutations.ts";
import { portray } from "./portrait.ts";
import { type Gesture, type Point, type Query, Refusal, type TextMatch } from "./protocol.ts";
import { hasText, select } from "./query.ts";
import { activeModal, isReachable, isShown, isVisible } from "./reach.ts";
import { describe, layoutPrint, markupOf, read } from "./read.ts";
import { noteRoot, whenRootIsFound } from "./roots.ts";
import { afterScrollHandlers, scroll } from "./scroll.ts";
import { elementIn, HANDSHAKE, type Signal } from "./signals.ts";
import { suggest } from "./suggest.ts";
import { startTimeline, timeline } from "./timeline.ts";
import { noteCleared, noteTimer } from "./timers.ts";
import { buildTree } from "./tree.ts";

interface Search {
  query: Query;
  /** Null: the whole document. */
  within: number[] | null;
  hasText: TextMatch | null;
  containing: number[] | null;
  despiteModal: boolean;
  /** What to tell of the match, if there is only one. */
  probe: {
    field: boolean;
    description: boolean;
    reading: [string, boolean] | null;
    aim: [Aim, Gesture] | null;
    select: boolean;
  };
}

const optionalId = (element: Element | null | undefined) => (element ? idOf(element) : null);
const root = () => document.body ?? document.documentElement;

/** Pages ask for files through inputs that they never put in the document. */
function fileInput(id: number): Element | undefined {
  const element = remembered(id);
  return element?.matches("input[type=file]") && !element.parentNode ? element : undefined;
}

/** Input on a frame goes to the document inside it, where this guard would not see it. */
function armUnlessFrame(target: Element, gesture: Gesture, receiver: Element | null): boolean {
  if (receiver && isFrame(receiver)) return false;
  guard.arm(target, gesture);
  return true;
}

async function aimAndArm(target: Element, aim: Aim, gesture: Gesture | null) {
  const spot = await aimAt(target, aim);
  if ("Err" in spot) return spot;
  return { Ok: { ...spot.Ok, guarded: !!gesture && armUnlessFrame(target, gesture, elementAt(spot.Ok)) } };
}

async function focusAndArm(id: number, caret: Caret) {
  const target = elementOf(id);
  const focused = await focus(target, caret);
  return "Err" in focused ? focused : { Ok: armUnlessFrame(target, "keys", focusedElement()) };
}

function matchesOf(search: Omit<Search, "probe">): Element[] {
  const scopes = search.within?.map(elementOf) ?? [document];
  const holders = search.containing && new Set(search.containing.flatMap((id) => ancestorsOf(elementOf(id))));
  return [...new Set(scopes.flatMap((scope) => select(scope, search.query, search.despiteModal)))]
    .filter(search.hasText ? hasText(search.hasText) : () => true)
    .filter((element) => !holders || holders.has(element));
}

export const methods = {
  async find({ probe, ...search }: Search) {
    const found = withAriaCaches(() => matchesOf(search));
    const matches = found.map((element) => ({ id: idOf(element), visible: isShown(element) }));
    const [only, other] = found;
    if (!only || other) return [matches, {}, null];
    const field = probe.field ? fieldOf(only) : null;
    const description = probe.description ? withAriaCaches(() => describe(only, false)) : null;
    const reading = probe.reading && read(only, ...probe.reading);
    if (probe.select && field && takesAnyLine(field)) {
      field.isSelected = "Ok" in (await focusAndArm(field.id, "selectAll"));
    }
    return [matches, { field, description, reading }, probe.aim && (await aimAndArm(only, ...probe.aim))];
  },
  /** How the frame stands in this document, and whether it is in one of `within`. */
  placeFrame(id: number, within: number[]) {
    const frame = elementOf(id);
    const inside = within.some((outer) => contains(elementOf(outer), frame));
    return { visible: isVisible(frame), reachable: isReachable(frame, activeModal()), inside };
  },
  tree(id: number | null, withMessages: boolean) {
    const top = id === null ? root() : elementOf(id);
    const tree = top ? withAriaCaches(() => buildTree(top)) : { nodes: [], secrets: [] };
    return { ...tree, messages: withMessages ? takeMessages() : [] };
  },
  describe: (ids: number[], vague: boolean) =>
    withAriaCaches(() => ids.map(attached).map((each) => (each ? describe(each, vague) : null))),
  read: (id: number, attribute: string, html: boolean) => read(elementOf(id), attribute, html),
  markup: (ids: number[]) => ids.map(attached).map((each) => (each ? markupOf(each) : {})),
  selectors(ids: number[]) {
    const selectorsOf = takeCensus();
    return ids.map(attached).map((each) => (each ? selectorsOf(each) : []));
  },
  matchedHere,
  field: (id: number) => fieldOf(fileInput(id) ?? elementOf(id)),
  layoutPrint: (id: number) => layoutPrint(elementOf(id)),
  root: () => optionalId(root()),
  focused: () => optionalId(focusedElement() ?? root()),
  popup: (id: number) => optionalId(popupOf(elementOf(id))),
  at: (point: Point) => optionalId(elementAt(point)),
  title: () => document.title,
  portray(known: number, target: number | null, secretFields: number[], frames: (number | null)[]) {
    const optional = (id: number | null) => (id === null ? undefined : attached(id));
    const secret = secretFields.flatMap((id) => attached(id) ?? []);
    return portray(known, optional(target), secret, frames.map(optional));
  },
  suggest: (id: number) => withAriaCaches(() => suggest(elementOf(id))),

  aim: (id: number, aim: Aim, gesture: Gesture | null) => aimAndArm(elementOf(id), aim, gesture),
  lift: (id: number, point: Point, despiteMotion: boolean) => liftPoint(elementOf(id), point, despiteMotion),
  toParent: (id: number, points: Point[]) => points.map((point) => pointInParent(elementOf(id), point)),
  focus: focusAndArm,
  bar: guard.bar,
  watchDrop: guard.watchDrop,
  verdict: guard.verdict,
  disarm: guard.disarm,
  async conclude(id: number) {
    const element = attached(id);
    return [await guard.conclude(), element && fieldOf(element)];
  },
  setValue: (id: number, value: string) => setValue(elementOf(id) as HTMLInputElement, value),
  setSelected: (id: number, indexes: number[]) => setSelected(elementOf(id) as HTMLSelectElement, indexes),
  scroll: (id: number | null, direction: Point, distance: number) =>
    scroll(id === null ? undefined : elementOf(id), direction, distance),
  async reveal(id: number) {
    elementOf(id).scrollIntoView({ block: "center", inline: "nearest", behavior: "instant" });
    await afterScrollHandlers();
  },
  async scrollTo({ x, y }: Point) {
    scrollTo({ left: x, top: y, behavior: "instant" });
    await afterScrollHandlers();
  },
  drawn: afterScrollHandlers,
  showBanner,
  startTimeline,
  timeline,

  watch: activity.watch,
  pendingWork: activity.pendingWork,
  isIdleFor: activity.isIdleFor,
  isAnimating: activity.isAnimating,
};

/** Safe to repeat, which is needed because `document.open` removes every listener. */
function listen(): void {
  guard.listenForInput();
  for (const type of ["scroll", "scrollend"]) addEventListener(type, noteScroll, { capture: true, passive: true });
  addEventListener("popstate", activity.noteHistoryChange);
}

let watchedRoot: Element | undefined;

type Methods = Record<string, (...args: never[]) => unknown>;

/** Answers in JSON text, which crosses the protocol several times faster than objects do. */
async function answer(number: number, work: () => unknown): Promise<string> {
  numberDocument(number);
  if (watchedRoot !== document.documentElement) {
    watchedRoot = document.documentElement;
    listen();
    // From the first call on, so that loading a page costs nothing.
    observe(document);
  }
  try {
    return JSON.stringify({ Ok: (await work()) ?? null });
  } catch (error) {
    if (error instanceof Refusal) return JSON.stringify({ Err: { reason: error.reason, message: error.message } });
    throw error;
  }
}

const hearers: [Signal, (event: Event) => void][] = [];
/** The way to the page's own world, once the hook has opened it. */
export let channel: HTMLElement | null = null;

export function onText(type: Signal, hear: (detail: string) => void): void {
  hearers.push([type, (event) => hear((event as CustomEvent<string>).detail)]);
}

export function onElement(type: Signal, hear: (element: Element) => void): void {
  hearers.push([type, (event) => hear(elementIn(event))]);
}

function hearHook(handshake: Event): void {
  channel = (handshake as SubmitEvent).submitter;
  for (const [type, hear] of hearers) channel?.addEventListener(type, hear);
}

/** Declared where the script has no world of its own. There it must not open the page's closed roots to the page. */
declare const sharesWorld: true | undefined;

export function start(offered: Methods) {
  const hasOwnWorld = typeof sharesWorld === "undefined";
  if (hasOwnWorld) openClosedRoots();
  defineAliases();
  defineIndexedLabels();
  whenRootIsFound(observe);
  listen();
  onText("timer", noteTimer);
  onText("cleared", noteCleared);
  onElement("shadow", (probe) => noteRoot(probe.getRootNode() as ShadowRoot));
  for (const kind of ["pointer", "keys", "input"] as const) onElement(kind, (element) => noteListener(kind, element));
  addEventListener(HANDSHAKE, hearHook, { once: true });
  const call = (number: number, method: string, args: never[]) =>
    answer(number, () => (offered[method] as Methods[string])(...args));
  if (hasOwnWorld) Object.assign(globalThis, { touchline: { call, numberDocument, idOf, remembered, noteRoot } });
  return call;
}
