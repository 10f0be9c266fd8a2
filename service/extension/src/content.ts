// The page script in each document's isolated world, with what it takes to do without a browser's protocol.

import { watchDepartures } from "../../page/src/departure.ts";
import { remembered } from "../../page/src/ids.ts";
import { catchUpOnListeners } from "../../page/src/listeners.ts";
import { Refusal } from "../../page/src/protocol.ts";
import { channel, onText, start } from "../../page/src/script.ts";
import { carrying } from "../../page/src/signals.ts";
import { portableMethods } from "../../page/src/substitutes.ts";
import { api, type FromDocument, type Order, type Reply, type ToDocument } from "./api.ts";
import { greetParent, senderOf } from "./greetings.ts";
import { synthesize } from "./synthetic.ts";

const BLOCKED =
  "the page's content security policy forbids scripts from an extension; use a platform that is driven by WebDriver " +
  "or DevTools, such as safari, firefox or chromium";

let port: chrome.runtime.Port | undefined;
let lastRun = 0;
const runs = new Map<number, (reply: Reply) => void>();

const send = (message: FromDocument) => port?.postMessage(message);
const order = (what: Order) => channel?.dispatchEvent(new CustomEvent("order", { detail: JSON.stringify(what) }));

async function evaluate(source: string, id: number | null): Promise<string> {
  const element = id === null ? undefined : remembered(id);
  if (!channel || (id !== null && !element)) throw new Refusal("STALE_REF", "the document is not ready for scripts");
  const run = ++lastRun;
  const replied = new Promise<Reply>((resolve) => runs.set(run, resolve));
  if (element) channel.dispatchEvent(carrying("lend", element));
  order({ run, source });
  const reply = await replied;
  runs.delete(run);
  if ("blocked" in reply) throw new Refusal("UNSUPPORTED", BLOCKED);
  if ("malformed" in reply) throw new Refusal("SCRIPT_ERROR", reply.malformed);
  return reply.json;
}

const call = start({ ...portableMethods, evaluate, greetParent, senderOf, synthesize });

function hear(message: ToDocument): void {
  if ("call" in message) {
    const [number, method, args] = JSON.parse(message.request);
    call(number, method, args).then(
      (json) => send({ call: message.call, json }),
      (error) => send({ call: message.call, thrown: `${error}` }),
    );
  } else {
    order("answer" in message ? message : { isDriven: false });
  }
}

function connect(): void {
  if (port) return;
  port = api.runtime.connect();
  port.onMessage.addListener(hear);
  port.onDisconnect.addListener(() => {
    port = undefined;
    order({ isDriven: false });
  });
  order({ isDriven: true });
  send({ url: location.href, origin: location.origin });
  send({ ready: document.readyState });
}

if (document.readyState !== "loading") catchUpOnListeners([]);
onText("news", (news) => send({ news }));
onText("reply", (json) => {
  const reply: Reply = JSON.parse(json);
  runs.get(reply.run)?.(reply);
});
watchDepartures((departure) => send({ news: JSON.stringify({ departure }) }));
// The page's own handlers come first.
addEventListener("DOMContentLoaded", () => setTimeout(() => send({ ready: document.readyState })));
addEventListener("load", () => setTimeout(() => send({ ready: document.readyState })));
addEventListener("pagehide", () => {
  port?.disconnect();
  port = undefined;
});
addEventListener("pageshow", (event) => event.persisted && connect());
api.runtime.onMessage.addListener((message) => {
  if (message === "connect") connect();
});
connect();
