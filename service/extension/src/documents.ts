// The content scripts of the driven tabs. Each connection is a realm to the service.

import { type Answer, api, type FromDocument, type ToDocument } from "./api.ts";
import { emit, Fault } from "./events.ts";
import { adopt, arrive, contextOf, onNavigation, type Tab, tabs, tell } from "./tabs.ts";

interface Realm {
  id: string;
  tab: Tab;
  port: chrome.runtime.Port;
  calls: Map<number, (answer: { json?: string; thrown?: string } | null) => void>;
}

/** The browser may block a popup that no person has asked for. By this time it has opened it, or never will. */
const POPUP_TIME = 300;
const SCRIPTS = [
  { id: "content", js: ["content.js"], world: "ISOLATED" },
  { id: "page", js: ["page.js"], world: "MAIN" },
] as const;

/** By their frames' contexts. */
const realms = new Map<string, Realm>();
let lastNumber = 0;
let isOpen = false;
/** A frame is announced after its parent. */
let arrivals = Promise.resolve();

const post = (port: chrome.runtime.Port, message: ToDocument) => port.postMessage(message);

export async function openDocuments(): Promise<void> {
  const everywhere = {
    matches: ["<all_urls>"],
    allFrames: true,
    matchOriginAsFallback: true,
    persistAcrossSessions: false,
  };
  isOpen = true;
  await api.scripting.registerContentScripts(
    SCRIPTS.map((script) => ({ ...script, ...everywhere, js: [...script.js], runAt: "document_start" })),
  );
}

export async function closeDocuments(): Promise<void> {
  isOpen = false;
  for (const { port } of realms.values()) release(port);
  realms.clear();
  await api.scripting.unregisterContentScripts();
}

function release(port: chrome.runtime.Port): void {
  post(port, { released: true });
  port.disconnect();
}

/** For a tab whose documents were there before the session turned to it. */
export async function enter(tab: Tab): Promise<void> {
  tab.isDriven = true;
  // Neither reaches every frame, and only those that are reached matter.
  await api.tabs.sendMessage(tab.id, "connect").catch(() => {});
  for (const { js, world } of SCRIPTS) {
    await api.scripting
      .executeScript({ target: { tabId: tab.id, allFrames: true }, files: [...js], world })
      .catch(() => {});
  }
}

export function setAnswer(tab: Tab, answer: Answer | null): void {
  tab.answer = answer;
  for (const realm of realms.values()) if (realm.tab === tab) post(realm.port, { answer });
}

export async function call(realmId: string, request: string): Promise<object> {
  const realm = [...realms.values()].find(({ id }) => id === realmId);
  const number = ++lastNumber;
  const answer = await new Promise<{ json?: string; thrown?: string } | null>((resolve) => {
    if (!realm) return resolve(null);
    if (["synthesize", "evaluate"].includes(JSON.parse(request)[1])) realm.tab.actedAt = Date.now();
    realm.calls.set(number, resolve);
    post(realm.port, { call: number, request });
  });
  realm?.calls.delete(number);
  if (!answer) throw new Fault("no such frame", "the document has gone");
  return answer.thrown
    ? { exceptionDetails: { text: answer.thrown } }
    : { result: { type: "string", value: answer.json } };
}

function hearNews(tab: Tab, context: string, json: string): void {
  emit("script.message", { source: { context }, data: { type: "string", value: json } });
  const { dialog, departure } = JSON.parse(json);
  if (dialog) setAnswer(tab, null);
  // A form cannot be sent again from here.
  if (!departure?.isPopup || !departure.isLink || Date.now() - tab.actedAt > POPUP_TIME) return;
  setTimeout(async () => {
    if (Date.now() - tab.openedAt < 2 * POPUP_TIME || !tabs.has(tab.id)) return;
    const { id = -1 } = await api.tabs.create({ url: "about:blank", windowId: (await api.tabs.get(tab.id)).windowId });
    adopt(id, tab);
    await api.tabs.update(id, { url: departure.url });
  }, POPUP_TIME);
}

async function hear(realm: Realm, frameId: number, message: FromDocument): Promise<void> {
  const { tab, port, id } = realm;
  const context = contextOf(tab.id, frameId);
  if ("call" in message) {
    realm.calls.get(message.call)?.(message);
  } else if ("news" in message) {
    hearNews(tab, context, message.news);
  } else if ("ready" in message) {
    if (frameId === 0 && message.ready !== "loading") tell(tab, "domContentLoaded", "");
    if (frameId === 0 && message.ready === "complete") tell(tab, "load", "");
  } else {
    if (frameId === 0 && message.url !== "about:blank") {
      tell(tab, "navigationCommitted", message.url);
      // It was meant for a dialog of the page before.
      tab.answer = null;
      arrive(tab);
    } else if (frameId !== 0) {
      const frame = await api.webNavigation.getFrame({ tabId: tab.id, frameId });
      emit("browsingContext.contextCreated", { context, parent: contextOf(tab.id, frame?.parentFrameId) });
    }
    realms.set(context, realm);
    emit("script.realmCreated", { context, realm: id, origin: message.origin, sandbox: "touchline" });
    post(port, { answer: tab.answer });
  }
}

api.runtime.onConnect.addListener((port) => {
  const { tab: sender, frameId = 0 } = port.sender ?? {};
  const tab = tabs.get(sender?.id ?? -1);
  if (!isOpen || !tab?.isDriven) return release(port);
  const realm: Realm = { id: `${++lastNumber}`, tab, port, calls: new Map() };
  const context = contextOf(tab.id, frameId);
  const inTurn = (work: () => void | Promise<void>) => {
    arrivals = arrivals.then(work).catch(() => {});
  };
  port.onMessage.addListener((message) => inTurn(() => hear(realm, frameId, message)));
  port.onDisconnect.addListener(() =>
    inTurn(() => {
      for (const settle of realm.calls.values()) settle(null);
      if (realms.get(context) !== realm) return;
      realms.delete(context);
      if (frameId === 0) emit("script.realmDestroyed", { realm: realm.id });
      else emit("browsingContext.contextDestroyed", { context });
    }),
  );
});

// Some pages, such as a PDF or the browser's own, take no content script.
onNavigation(api.webNavigation.onCompleted, (tab, { url }) => {
  const startedAt = tab.startedAt;
  setTimeout(() => {
    if (realms.has(contextOf(tab.id)) || tab.startedAt !== startedAt) return;
    for (const event of ["navigationCommitted", "load"]) tell(tab, event, url);
    arrive(tab);
  }, POPUP_TIME);
});
