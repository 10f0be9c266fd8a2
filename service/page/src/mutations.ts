// Notes when the page changes, and keeps the short texts that show up, in case they go again before anyone looks.

import { containerOf } from "./dom.ts";
import { shownText } from "./text.ts";

const MAX_MESSAGES = 40;
const MAX_MESSAGE_CHARS = 200;
const MAX_LOOKS = 40;
// Nobody reads what goes sooner. Most actions are reported within this time, and so never pay for a look.
const SHORTEST_SHOWING = 60;

export const mutations = { batches: 0, ofContent: 0, lastRestyle: Number.NEGATIVE_INFINITY };
let messages: Set<string> | undefined;
const changed = new Set<Element | null>();
let nextLook: number | undefined;

const observer = new MutationObserver((records) => {
  mutations.batches++;
  if (records.some((record) => record.type === "attributes")) mutations.lastRestyle = performance.now();
  if (records.some((record) => record.type !== "attributes")) mutations.ofContent++;
  if (!messages) return;
  for (const record of records) {
    for (const node of record.type === "childList" ? record.addedNodes : [record.target]) {
      changed.add(node instanceof Element ? node : containerOf(node));
    }
  }
  nextLook ??= setTimeout(lookAtChanges, SHORTEST_SHOWING);
});

export function observe(root: Node): void {
  observer.observe(root, { subtree: true, childList: true, characterData: true, attributes: true });
}

export function startKeepingMessages(): void {
  messages ??= new Set();
}

export function takeMessages(): string[] {
  const taken = [...(messages ?? [])];
  messages?.clear();
  takeChanged();
  return taken;
}

function takeChanged(): Element[] {
  const elements = [...changed].filter((element): element is Element => !!element?.isConnected);
  changed.clear();
  clearTimeout(nextLook);
  nextLook = undefined;
  return elements;
}

function lookAtChanges(): void {
  const elements = takeChanged();
  // A message comes before or after a large re-render, not in the middle of it.
  elements.splice(MAX_LOOKS / 2, Math.max(0, elements.length - MAX_LOOKS));
  for (const element of elements) {
    if (element.childElementCount > 10 || (element as HTMLElement).isContentEditable) continue;
    if (element.textContent.length > 5 * MAX_MESSAGE_CHARS || !element.checkVisibility()) continue;
    if (element.closest("[aria-hidden=true], select")) continue;
    if (getComputedStyle(element).opacity === "0" && element.getAnimations().length === 0) continue;
    const text = shownText(element);
    if (!text || text.length > MAX_MESSAGE_CHARS) continue;
    for (const line of text.split("\n")) messages?.add(line);
  }
  for (const oldest of [...(messages ?? [])].slice(0, -MAX_MESSAGES)) messages?.delete(oldest);
}
