// The vocabulary between the hook in the page's world and the isolated script.

export const HANDSHAKE = "touchline-hook";

export type Listener = "pointer" | "keys" | "input";
export type Signal = "timer" | "cleared" | "shadow" | "chooser" | "news" | "reply" | Listener;

type Headers = [name: string, value: string][];

/** What a witness reports. */
export type News =
  | { console: { method: string; args: string[] } }
  | { thrown: { text: string; source: string } }
  | { sent: { id: number; type: string; method: string; url: string; headers: Headers; body: string } }
  | { answered: { id: number; status: number; headers: Headers } }
  | { ended: { id: number; failure: string; body: string | null } }
  | { chooser: { multiple: boolean } }
  | { dialog: { kind: string; message: string; offered: string; accepted: boolean } };

const { FocusEvent, HTMLElement, SubmitEvent } = window;

/** Only fields that hold nodes cross worlds. Unlike `relatedTarget`, `submitter` may be inside a shadow root. */
export const carrying = (type: string, element: Element): Event =>
  element instanceof HTMLElement
    ? new SubmitEvent(type, { submitter: element })
    : new FocusEvent(type, { relatedTarget: element });

/** The element that a signal carries. */
export const elementIn = (event: Event): Element =>
  ((event as SubmitEvent).submitter ?? (event as FocusEvent).relatedTarget) as Element;

export const LISTENED_EVENTS: Record<string, Listener> = {
  click: "pointer",
  dblclick: "pointer",
  mousedown: "pointer",
  mouseup: "pointer",
  pointerdown: "pointer",
  contextmenu: "pointer",
  keydown: "keys",
  keypress: "keys",
  keyup: "keys",
  input: "input",
};
