// The tabs that a session knows of. It hears only from those that it drives: its own, and those it has turned to.

import { type Answer, api } from "./api.ts";
import { emit } from "./events.ts";

export interface Tab {
  id: number;
  isDriven: boolean;
  /** It is closed with the session. */
  isOurs: boolean;
  answer: Answer | null;
  /** When a navigation last began, a popup last came from it, and the session last gave it input or a script. */
  startedAt: number;
  openedAt: number;
  actedAt: number;
  /** Another document is on its way. */
  isLeaving?: boolean;
  /** Settles the navigation that the service waits for. */
  settle?: (failure?: string) => void;
}

/** What the user's own tab opens later than this after the session's input is the user's doing. */
const AFTERMATH = 2000;

export const tabs = new Map<number, Tab>();

export const contextOf = (tabId: number, frameId = 0): string => (frameId ? `${tabId}.${frameId}` : `${tabId}`);

export function know(id: number): Tab {
  const tab = tabs.get(id) ?? {
    id,
    isDriven: false,
    isOurs: false,
    answer: null,
    startedAt: 0,
    openedAt: 0,
    actedAt: 0,
  };
  tabs.set(id, tab);
  return tab;
}

export function adopt(id: number, opener?: Tab): void {
  if (tabs.has(id)) return;
  Object.assign(know(id), { isDriven: true, isOurs: opener?.isOurs ?? true });
  if (opener) opener.openedAt = Date.now();
  const originalOpener = opener && contextOf(opener.id);
  emit("browsingContext.contextCreated", {
    context: contextOf(id),
    url: "about:blank",
    userContext: "default",
    originalOpener,
  });
}

export function tell(tab: Tab, event: string, url: string): void {
  emit(`browsingContext.${event}`, { context: contextOf(tab.id), url });
}

export function arrive(tab: Tab, failure?: string): void {
  tab.isLeaving = false;
  tab.settle?.(failure);
}

function adoptPopup(id: number | undefined, openerId: number | undefined): void {
  const opener = tabs.get(openerId ?? -1);
  if (id !== undefined && opener && (opener.isOurs || Date.now() - opener.actedAt < AFTERMATH)) adopt(id, opener);
}

type Navigation = { tabId: number; frameId: number; url: string; error?: string };

/** Safari lacks some of these events. */
export function onNavigation(
  event: { addListener(listener: (details: Navigation) => void): void } | undefined,
  hear: (tab: Tab, details: Navigation) => void,
): void {
  event?.addListener((details) => {
    const tab = tabs.get(details.tabId);
    if (tab?.isDriven && details.frameId === 0 && details.url !== "about:blank") hear(tab, details);
  });
}

const { webNavigation } = api;
if (webNavigation.onCreatedNavigationTarget) {
  webNavigation.onCreatedNavigationTarget.addListener(({ tabId, sourceTabId }) => adoptPopup(tabId, sourceTabId));
} else {
  api.tabs.onCreated.addListener(({ id, openerTabId }) => adoptPopup(id, openerTabId));
}
api.tabs.onRemoved.addListener((id) => {
  if (tabs.delete(id)) emit("browsingContext.contextDestroyed", { context: contextOf(id) });
});
onNavigation(webNavigation.onBeforeNavigate, (tab, { url }) => {
  [tab.startedAt, tab.isLeaving] = [Date.now(), true];
  tell(tab, "navigationStarted", url);
});
onNavigation(webNavigation.onErrorOccurred, (tab, { url, error }) => {
  // Firefox reports this one for a load that only moves to another process.
  if (error?.includes("2152398850")) return;
  tell(tab, "navigationFailed", url);
  arrive(tab, error ?? "the request failed");
});
for (const event of [webNavigation.onHistoryStateUpdated, webNavigation.onReferenceFragmentUpdated]) {
  onNavigation(event, (tab, { url }) => {
    tell(tab, "historyUpdated", url);
    if (!tab.isLeaving) arrive(tab);
  });
}
