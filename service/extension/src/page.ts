// In the page's own world: the hook, the witness, callers' scripts, and dialogs, which an extension cannot hold open.

import "../../page/src/hook.ts";
import { watchChoosers } from "../../page/src/choosers.ts";
import { elementIn } from "../../page/src/signals.ts";
import { apply, channel, signal, tell, wrap } from "../../page/src/spying.ts";
import { witness } from "../../page/src/witness.ts";
import type { Answer, Order, Reply } from "./api.ts";

const { parse, stringify } = JSON;
const { Function: compile, SyntaxError: Malformed } = globalThis;
// Until the content script knows better, since a dialog that got through could never be answered.
let isDriven = true;
let answer: Answer | null = null;
let lent: Element | undefined;

async function run(run: number, source: string): Promise<void> {
  const reply = (what: Reply) => signal("reply", stringify(what));
  const element = lent;
  lent = undefined;
  let script: (element?: Element) => Promise<string>;
  try {
    script = compile(`return ${source}`)();
  } catch (error) {
    return reply(error instanceof Malformed ? { run, malformed: `${error}` } : { run, blocked: true });
  }
  reply({ run, json: await script(element) });
}

channel.addEventListener("lend", (event) => {
  lent = elementIn(event);
});
channel.addEventListener("order", (event) => {
  const order: Order = parse((event as CustomEvent<string>).detail);
  if ("run" in order) void run(order.run, order.source);
  else if ("answer" in order) answer = order.answer;
  else isDriven = order.isDriven;
});

for (const kind of ["alert", "confirm", "prompt"]) {
  wrap(window, kind, "value", (native, self, args) => {
    if (!isDriven) return apply(native, self, args);
    const [message, offered] = [`${args[0] ?? ""}`, kind === "prompt" ? `${args[1] ?? ""}` : ""];
    const { accept, userText } = answer ?? { accept: kind === "alert" };
    answer = null;
    tell({ dialog: { kind, message, offered, accepted: accept } });
    if (kind === "prompt") return accept ? (userText ?? offered) : null;
    return kind === "confirm" ? accept : undefined;
  });
}
witness();
watchChoosers(() => isDriven);
