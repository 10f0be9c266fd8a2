// Which elements the page listens on.

import { LISTENED_EVENTS, type Listener } from "./signals.ts";

const listening: Record<Listener, WeakSet<Element>> = {
  pointer: new WeakSet(),
  keys: new WeakSet(),
  input: new WeakSet(),
};

/** Set where the script has come after the page's own, whose listeners it cannot know. */
export let missedSome = false;

/** For a script that shares the page's world, and so can still see handlers that are properties. */
export function catchUpOnListeners(elements: Element[]): void {
  missedSome = true;
  for (const [type, kind] of Object.entries(LISTENED_EVENTS)) {
    for (const element of elements) if (Reflect.get(element, `on${type}`)) noteListener(kind, element);
  }
}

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
