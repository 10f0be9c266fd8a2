// The only code in the page's own world. It tells the isolated script what that cannot see: timers, shadow roots and
// listeners. Each wrapper is a Proxy that passes its arguments and result through untouched, and everything that it
// needs is captured before the page can replace it.

import { HANDSHAKE, LISTENED_EVENTS, type Signal } from "./signals.ts";

type Native = (...args: never[]) => unknown;

const { apply } = Reflect;
const { CustomEvent, Element, FocusEvent, HTMLElement, SubmitEvent } = window;
const { dispatchEvent } = EventTarget.prototype;
const { appendChild, removeChild } = Node.prototype;
const { toString: sourceOf } = Function.prototype;
const newSpan = (): HTMLElement => document.createElementNS("http://www.w3.org/1999/xhtml", "span");
const channel = newSpan();
const probe = newSpan();

function signal(type: Signal, detail: string): void {
  apply(dispatchEvent, channel, [new CustomEvent(type, { detail })]);
}

/** Only fields that hold nodes cross worlds. Unlike `relatedTarget`, `submitter` may be inside a shadow root. */
function signalElement(type: string, element: unknown): void {
  if (element instanceof HTMLElement) {
    apply(dispatchEvent, channel, [new SubmitEvent(type, { submitter: element })]);
  } else if (element instanceof Element) {
    apply(dispatchEvent, channel, [new FocusEvent(type, { relatedTarget: element })]);
  }
}

function spy(
  owner: object,
  name: string,
  part: "value" | "set",
  tell: (self: unknown, args: unknown[], result: unknown) => void,
): void {
  const descriptor = Object.getOwnPropertyDescriptor(owner, name);
  if (!descriptor?.[part]) return;
  const traps: ProxyHandler<Native> = Object.create(null);
  traps.apply = (native, self, args) => {
    const result = apply(native, self, args);
    try {
      tell(self, args, result);
    } catch {
      // The page must never see a fault of ours.
    }
    return result;
  };
  Object.defineProperty(owner, name, { ...descriptor, [part]: new Proxy(descriptor[part], traps) });
}

function spyOnTimers(kind: "timeout" | "interval" | "frame", start: string, clear: string): void {
  spy(window, start, "value", (_, args, id) => {
    const size = typeof args[0] === "function" ? apply(sourceOf, args[0], []).length : 0;
    const delay = typeof args[1] === "number" || typeof args[1] === "string" ? args[1] : 0;
    signal("timer", `${kind},${id},${delay},${size}`);
  });
  spy(window, clear, "value", (_, args) => {
    if (typeof args[0] === "number") signal("cleared", `${kind},${args[0]}`);
  });
}

window.dispatchEvent(new SubmitEvent(HANDSHAKE, { submitter: channel }));

spyOnTimers("timeout", "setTimeout", "clearTimeout");
spyOnTimers("interval", "setInterval", "clearInterval");
spyOnTimers("frame", "requestAnimationFrame", "cancelAnimationFrame");

spy(Element.prototype, "attachShadow", "value", (_, __, root) => {
  // The root is new, so nothing observes it yet.
  apply(appendChild, root, [probe]);
  signalElement("shadow" satisfies Signal, probe);
  apply(removeChild, root, [probe]);
});

const kinds: Record<string, Signal | undefined> = Object.assign(Object.create(null), LISTENED_EVENTS);
spy(EventTarget.prototype, "addEventListener", "value", (self, args) => {
  const kind = typeof args[0] === "string" && kinds[args[0]];
  if (kind) signalElement(kind, self);
});
for (const [type, kind] of Object.entries(LISTENED_EVENTS)) {
  for (const prototype of [HTMLElement.prototype, SVGElement.prototype]) {
    spy(prototype, `on${type}`, "set", (self, args) => args[0] && signalElement(kind, self));
  }
}
