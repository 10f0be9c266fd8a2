// Numbers that stand for elements, without keeping them alive.

import { Refusal } from "./protocol.ts";

let ids = new WeakMap<Element, number>();
const elements = new Map<number, WeakRef<Element>>();
const collected = new FinalizationRegistry<number>((id) => elements.delete(id));
let documentNumber = 0;
let lastId = 0;

/** An id's upper 32 bits are the number that the service gave this document. */
export function numberDocument(number: number): void {
  if (number === documentNumber) return;
  [documentNumber, lastId, ids] = [number, number * 2 ** 32, new WeakMap()];
  elements.clear();
}

export function idOf(element: Element): number {
  let id = ids.get(element);
  if (id === undefined) {
    id = ++lastId;
    ids.set(element, id);
    elements.set(id, new WeakRef(element));
    collected.register(element, id);
  }
  return id;
}

export function remembered(id: number): Element | undefined {
  return elements.get(id)?.deref();
}

export function attached(id: number): Element | undefined {
  const element = remembered(id);
  return element?.isConnected && element.ownerDocument === document ? element : undefined;
}

export function elementOf(id: number): Element {
  const element = attached(id);
  if (!element) throw new Refusal("STALE_REF", "the element was removed");
  return element;
}
