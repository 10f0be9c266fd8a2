// What the badge and the popup show.

import { api } from "./api.ts";

export type State = "disconnected" | "idle" | "running" | "passed" | "failed";

export interface Status {
  state: State;
  detail: string;
}

const BADGES: Record<State, [text: string, color: string]> = {
  disconnected: ["off", "#6e7781"],
  idle: ["", "#6e7781"],
  running: ["run", "#0969da"],
  passed: ["ok", "#1a7f37"],
  failed: ["fail", "#cf222e"],
};

export let status: Status = { state: "disconnected", detail: "" };

let connection = "";

export function showLine(kind: string | undefined): void {
  connection = kind ? `Connected by ${kind}.` : "";
}

export function show(state: State, detail: string): void {
  status = { state, detail: `${detail} ${connection}`.trim() };
  const [text, color] = BADGES[state];
  void api.action.setBadgeText({ text });
  void api.action.setBadgeBackgroundColor?.({ color });
  void api.action.setTitle({ title: `Touchline: ${state}` });
}
