// The tools of the code in the page's own world. Each wrapper is a Proxy, and everything that it needs is captured
// before the page can replace it.

import { carrying, HANDSHAKE, type News, type Signal } from "./signals.ts";

export type Native = (...args: never[]) => unknown;

export const { apply } = Reflect;
const { CustomEvent, Element } = window;
const { dispatchEvent } = EventTarget.prototype;
const { stringify } = JSON;
export const newSpan = (): HTMLElement => document.createElementNS("http://www.w3.org/1999/xhtml", "span");
export const channel = newSpan();

window.dispatchEvent(carrying(HANDSHAKE, channel));

export function signal(type: Signal, detail: string): void {
  apply(dispatchEvent, channel, [new CustomEvent(type, { detail })]);
}

export const tell = (news: News): void => signal("news", stringify(news));

export function signalElement(type: Signal, element: unknown): void {
  if (element instanceof Element) apply(dispatchEvent, channel, [carrying(type, element)]);
}

export function wrap(
  owner: object,
  name: string,
  part: "value" | "set",
  instead: (native: Native, self: unknown, args: unknown[]) => unknown,
): void {
  const descriptor = Object.getOwnPropertyDescriptor(owner, name);
  if (!descriptor?.[part]) return;
  const traps: ProxyHandler<Native> = Object.create(null);
  traps.apply = instead;
  Object.defineProperty(owner, name, { ...descriptor, [part]: new Proxy(descriptor[part], traps) });
}

/** Arguments and result pass through untouched. */
export function spy(
  owner: object,
  name: string,
  part: "value" | "set",
  tell: (self: unknown, args: unknown[], result: unknown) => void,
): void {
  wrap(owner, name, part, (native, self, args) => {
    const result = apply(native, self, args);
    try {
      tell(self, args, result);
    } catch {
      // The page must never see a fault of ours.
    }
    return result;
  });
}
