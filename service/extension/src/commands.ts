// The commands that the service may give.

import { type Answer, api } from "./api.ts";
import { call, closeDocuments, enter, openDocuments, setAnswer } from "./documents.ts";
import { Fault } from "./events.ts";
import { show, status } from "./status.ts";
import { adopt, contextOf, know, type Tab, tabs } from "./tabs.ts";

/** Chromium allows two a second. */
const SCREENSHOT_PAUSE = 520;
/** A step through the history that has not begun by this time had nowhere to go. */
const HISTORY_TIME = 1500;

type About = { context: string };

const pause = (milliseconds: number) => new Promise((resolve) => setTimeout(resolve, milliseconds));
let screenshots: Promise<unknown> = Promise.resolve();

function known({ context }: About): Tab {
  const tab = tabs.get(Number(context));
  if (!tab) throw new Fault("no such frame", "the tab has gone");
  return tab;
}

/** Resolves once the new document is there. */
function navigate(tab: Tab, start: () => Promise<unknown>): Promise<void> {
  return new Promise((resolve, reject) => {
    tab.settle = (failure) => (failure ? reject(new Error(failure)) : resolve());
    start().catch(reject);
  });
}

async function screenshot(tab: Tab, isForFilm: boolean): Promise<string> {
  const { windowId, active } = await api.tabs.get(tab.id);
  // Any other tab is the user's own business.
  if (!active && isForFilm) throw new Error("the tab is not in front");
  if (!active) await api.tabs.update(tab.id, { active: true });
  const url = await api.tabs.captureVisibleTab(windowId, { format: isForFilm ? "jpeg" : "png" });
  return url.slice(url.indexOf(",") + 1);
}

export async function endSession(): Promise<void> {
  const ours = [...tabs.values()].filter((tab) => tab.isOurs);
  tabs.clear();
  await closeDocuments();
  await Promise.allSettled(ours.map((tab) => api.tabs.remove(tab.id)));
  if (status.state === "running") show("idle", "The session has ended.");
}

export const commands: Record<string, (params: never) => unknown> = {
  async "browser.createUserContext"() {
    await endSession();
    await openDocuments();
    show("running", "A session is driving this browser.");
    return { userContext: "default" };
  },
  "browser.removeUserContext": endSession,
  async "browser.setClientWindowState"({ clientWindow, width, height }: Record<string, number>) {
    await api.windows.update(Number(clientWindow), { state: "normal", width, height });
  },

  async "browsingContext.create"({ type, referenceContext }: { type: string; referenceContext: string }) {
    const url = "about:blank";
    const made =
      type === "window"
        ? (await api.windows.create({ url }))?.tabs?.[0]
        : await api.tabs.create({ url, windowId: (await api.tabs.get(Number(referenceContext))).windowId });
    if (made?.id === undefined) throw new Error("the browser opened no tab");
    adopt(made.id);
    return { context: contextOf(made.id) };
  },
  async "browsingContext.getTree"({ root }: { root?: string }) {
    const open = root
      ? [await api.tabs.get(Number(root))]
      : await api.tabs.query({ url: ["http://*/*", "https://*/*"] });
    const describe = ({ id = -1, url, windowId }: chrome.tabs.Tab) => ({
      context: contextOf(know(id).id),
      url,
      clientWindow: windowId,
    });
    return { contexts: open.filter((tab) => !tab.incognito).map(describe) };
  },
  async "browsingContext.activate"(about: About) {
    const tab = known(about);
    await api.tabs.update(tab.id, { active: true });
    if (!tab.isDriven) await enter(tab);
  },
  "browsingContext.close": (about: About) => api.tabs.remove(known(about).id),
  "browsingContext.navigate"(about: About & { url: string }) {
    if (!/^https?:/.test(about.url))
      throw new Fault("unsupported operation", "the extension opens only http and https pages");
    const tab = known(about);
    return navigate(tab, () => api.tabs.update(tab.id, { url: about.url }));
  },
  "browsingContext.reload": (about: About) => navigate(known(about), () => api.tabs.reload(known(about).id)),
  "browsingContext.traverseHistory"(about: About & { delta: number }) {
    const [tab, began] = [known(about), Date.now()];
    return navigate(tab, async () => {
      // `tabs.goBack` would skip the pages that no person has touched.
      const func = (delta: number) => history.go(delta);
      await api.scripting.executeScript({ target: { tabId: tab.id }, func, args: [about.delta] });
      await pause(HISTORY_TIME);
      if (tab.startedAt < began) throw new Fault("no such history entry", "there is no such page");
    });
  },
  "browsingContext.handleUserPrompt": (about: About & Answer) => setAnswer(known(about), about),
  async "browsingContext.captureScreenshot"(about: About & { format?: object }) {
    const taken = screenshots.then(() => screenshot(known(about), !!about.format));
    screenshots = taken.catch(() => {}).then(() => pause(SCREENSHOT_PAUSE));
    return { data: await taken };
  },

  "script.callFunction": ({
    target,
    arguments: [request],
  }: {
    target: { realm: string };
    arguments: [{ value: string }];
  }) => call(target.realm, request.value),

  "touchline:tab.title": async (about: About) => ({ title: (await api.tabs.get(known(about).id)).title }),
  "touchline:badge.verdict": ({ passed, summary }: { passed: boolean; summary: string }) =>
    show(passed ? "passed" : "failed", summary),
};
