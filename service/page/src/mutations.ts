// Notes when the page changes, and keeps the short texts that show up, in case they go again before anyone looks.

import { containerOf } from "./dom.ts";
import { shownText } from "./text.ts";

const MAX_MESSAGES = 40;
const MAX_MESSAGE_CHARS = 200;
const MAX_LOOKS_PER_BATCH = 20;

export const mutations = { batches: 0, lastRestyle: Number.NEGATIVE_INFINITY };
let messages: Set<string> | undefined;

const observer = new MutationObserver((records) => {
  mutations.batches++;
  if (records.some((record) => record.type === "attributes")) mutations.lastRestyle = performance.now();
  if (messages) keepMessages(records, messages);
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
  return taken;
}

function keepMessages(records: MutationRecord[], into: Set<string>): void {
  const changed = new Set<Element | null>();
  for (const record of records) {
    if (changed.size >= MAX_LOOKS_PER_BATCH) break;
    for (const node of record.type === "childList" ? record.addedNodes : [record.target]) {
      changed.add(node instanceof Element ? node : containerOf(node));
    }
  }
  for (const element of [...changed].slice(0, MAX_LOOKS_PER_BATCH)) {
    if (!element?.isConnected || element.childElementCount > 10 || (element as HTMLElement).isContentEditable) continue;
    if (element.textContent.length > 5 * MAX_MESSAGE_CHARS || !element.checkVisibility()) continue;
    if (element.closest("[aria-hidden=true], select")) continue;
    if (getComputedStyle(element).opacity === "0" && element.getAnimations().length === 0) continue;
    const text = shownText(element);
    if (!text || text.length > MAX_MESSAGE_CHARS) continue;
    for (const line of text.split("\n")) into.add(line);
    for (const oldest of into) if (into.size > MAX_MESSAGES) into.delete(oldest);
  }
}
