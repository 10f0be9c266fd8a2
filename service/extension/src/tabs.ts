// The tabs that a session knows of. It hears only from those that it drives: its own, and those it has turned to.

import { type Answer, api } from "./api.ts";
import { emit } from "./events.ts";

export interface Tab {
  id: number;
  isDriven: boolean;
  /** It is closed with the session. */
  isOurs: boolean;
  answer: Answer | null;
  /** When a navigation last began, and a popup last came from it. */
  startedAt: number;
  openedAt: number;
  /** Settles the navigation that the service waits for. */
  arrive?: (failure?: string) => void;
}

export const tabs = new Map<number, Tab>();

export const contextOf = (tabId: number, frameId = 0): string => (frameId ? `${tabId}.${frameId}` : `${tabId}`);

export function know(id: number, isOurs: boolean): Tab {
  const tab = tabs.get(id) ?? { id, isDriven: isOurs, isOurs, answer: null, startedAt: 0, openedAt: 0 };
  tabs.set(id, tab);
  return tab;
}

export function adopt(id: number, opener?: Tab): void {
  if (tabs.has(id)) return;
  know(id, true);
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

function adoptPopup(id: number | undefined, openerId: number | undefined): void {
  const opener = tabs.get(openerId ?? -1);
  if (id !== undefined && opener?.isDriven) adopt(id, opener);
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
  tab.startedAt = Date.now();
  tell(tab, "navigationStarted", url);
});
onNavigation(webNavigation.onErrorOccurred, (tab, { url, error }) => {
  // Firefox reports this one for a load that only moves to another process.
  if (error?.includes("2152398850")) return;
  tell(tab, "navigationFailed", url);
  tab.arrive?.(error ?? "the request failed");
});
for (const event of [webNavigation.onHistoryStateUpdated, webNavigation.onReferenceFragmentUpdated]) {
  onNavigation(event, (tab, { url }) => {
    tell(tab, "historyUpdated", url);
    tab.arrive?.();
  });
}
