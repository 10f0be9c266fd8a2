// The vocabulary between the hook in the page's world and the isolated script.

export const HANDSHAKE = "touchline-hook";

export type Listener = "pointer" | "keys" | "input";
export type Signal = "timer" | "cleared" | "shadow" | Listener;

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
