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

/** Whether a script has added a listener, as opposed to the markup. */
export function wasGivenListener(kind: Listener, element: Element): boolean {
  return listening[kind].has(element);
}

export function listensFor(kind: Listener, element: Element): boolean {
  if (wasGivenListener(kind, element)) return true;
  return (
    element.hasAttributes() &&
    element.getAttributeNames().some((name) => name.startsWith("on") && LISTENED_EVENTS[name.slice(2)] === kind)
  );
}
