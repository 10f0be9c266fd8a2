// Which elements the page listens on.

import { LISTENED_EVENTS, type Listener } from "./signals.ts";

const listening: Record<Listener, WeakSet<Element>> = {
  pointer: new WeakSet(),
  keys: new WeakSet(),
  input: new WeakSet(),
};

export function noteListener(kind: Listener, element: Element): void {
  listening[kind].add(element);
}

export function listensFor(kind: Listener, element: Element): boolean {
  if (listening[kind].has(element)) return true;
  return (
    element.hasAttributes() &&
    element.getAttributeNames().some((name) => name.startsWith("on") && LISTENED_EVENTS[name.slice(2)] === kind)
  );
}
