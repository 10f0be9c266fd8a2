// The address is the state: `#/runs/ID?test=…&step=…`. So every run, test and step has a link.

import type { ReactiveController, ReactiveControllerHost } from "lit";

type Changes = Record<string, string | number | undefined>;

function parse(): URL {
  return new URL(location.hash.replace(/^#\/*/, "/"), "http://route");
}

export const path = (): string[] => parse().pathname.split("/").filter(Boolean);
export const param = (name: string): string => parse().searchParams.get(name) ?? "";

export function link(page: string, params: Changes = {}): string {
  const given = Object.entries(params).filter(([, value]) => value !== undefined && value !== "");
  const query = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
  return `#/${page}${query.size > 0 ? `?${query}` : ""}`;
}

/** This page with other parameters. */
export const linkHere = (changes: Changes): string =>
  link(path().join("/"), { ...Object.fromEntries(parse().searchParams), ...changes });

/** Changes this page's parameters, without a new entry in the history. */
export function setParams(changes: Changes): void {
  history.replaceState(null, "", linkHere(changes));
  dispatchEvent(new HashChangeEvent("hashchange"));
}

/** Renders its host again when the address changes. */
export class Routed implements ReactiveController {
  readonly #update: () => void;

  constructor(host: ReactiveControllerHost) {
    this.#update = () => host.requestUpdate();
    host.addController(this);
  }

  hostConnected(): void {
    addEventListener("hashchange", this.#update);
  }

  hostDisconnected(): void {
    removeEventListener("hashchange", this.#update);
  }
}
