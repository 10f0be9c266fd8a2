// In the page's own world. It tells the isolated script what that cannot see: timers, shadow roots and listeners.

import { LISTENED_EVENTS, type Signal } from "./signals.ts";
import { apply, newSpan, signal, signalElement, spy } from "./spying.ts";

const { appendChild, removeChild } = Node.prototype;
const { toString: sourceOf } = Function.prototype;
const probe = newSpan();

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

spyOnTimers("timeout", "setTimeout", "clearTimeout");
spyOnTimers("interval", "setInterval", "clearInterval");
spyOnTimers("frame", "requestAnimationFrame", "cancelAnimationFrame");

spy(Element.prototype, "attachShadow", "value", (_, __, root) => {
  // The root is new, so nothing observes it yet.
  apply(appendChild, root, [probe]);
  signalElement("shadow", probe);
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
