// Finds the element that shows a frame, where no API names it: the frame's document greets its parent.

import { descendants, isFrame } from "../../page/src/dom.ts";
import { idOf } from "../../page/src/ids.ts";
import { Refusal } from "../../page/src/protocol.ts";

const GREETING_TIME = 800;
const greetings = new Map<string, (source: unknown) => void>();

export async function senderOf(token: string): Promise<number> {
  const source = await new Promise((resolve) => {
    greetings.set(token, resolve);
    setTimeout(resolve, GREETING_TIME);
  });
  greetings.delete(token);
  const frame = descendants(document).find((it) => isFrame(it) && (it as HTMLIFrameElement).contentWindow === source);
  if (!frame) throw new Refusal("STALE_REF", "the frame has gone");
  return idOf(frame);
}

function hearGreeting(event: MessageEvent): void {
  const waiter = typeof event.data === "string" && greetings.get(event.data);
  if (!waiter) return;
  event.stopImmediatePropagation();
  waiter(event.source);
}

export const greetParent = (token: string): void => parent.postMessage(token, "*");

// Before the page's own listeners, which are not to hear it.
addEventListener("message", hearGreeting, { capture: true });
