// What every panel is given, and how they look.

import { css, html } from "lit";
import { guard } from "lit/directives/guard.js";
import { until } from "lit/directives/until.js";
import type { Action, Blob as Stored } from "#api/recording";
import { prettyJson, size } from "../../format.ts";
import type { Timed, TraceModel } from "../model.ts";

export interface View {
  model: TraceModel;
  action: Timed<Action> | undefined;
  search: string;
  /** What is open within a panel, such as a request. */
  chosen: unknown;
  choose(item: unknown): void;
  select(actionId: number): void;
  /** The same value until the trace or the search changes. */
  remember<T>(name: unknown, make: () => T): T;
}

export type Panel = (view: View) => unknown;

const MAX_SHOWN_CHARS = 100_000;

/** The class of a row that belongs to the selected step. */
export function duringStep({ model, action }: View, timeMs: number): string {
  const [from, to] = model.span(action);
  return timeMs >= from && timeMs < to ? "during" : "";
}

/** An image, or text. */
export function content(model: TraceModel, blob: Stored): unknown {
  const load = async () => {
    if (blob.mimeType.startsWith("image/")) return html`<img src=${await model.url(blob)} alt="">`;
    const text = await model.text(blob);
    if (text.slice(0, 1000).includes("\0")) return html`<p class="muted">${size(blob.size)} of binary data</p>`;
    return html`<pre>${text.length > MAX_SHOWN_CHARS ? `${text.slice(0, MAX_SHOWN_CHARS)}…` : prettyJson(text)}</pre>`;
  };
  return guard([blob], () => until(load(), ""));
}

export const panelStyles = css`
  .padded { flex: 1; min-width: 0; height: max-content; padding: 12px 16px; }
  .padded img { max-width: 100%; max-height: 420px; justify-self: start; border: 1px solid var(--line); border-radius: 6px; }
  .columns { display: grid; grid-template-columns: repeat(auto-fit, minmax(300px, 1fr)); gap: 12px 28px; }
  .fault { padding: 8px 12px; border-radius: 8px; color: var(--bad); background: color-mix(in srgb, var(--bad) 8%, var(--surface)); }
  .line { display: flex; align-items: baseline; gap: 12px; width: 100%; padding: 4px 16px; border-bottom: 1px solid color-mix(in srgb, var(--line) 55%, transparent); }
  .line > .number:first-child { width: 52px; text-align: right; }
  .line.during { box-shadow: inset 2px 0 var(--accent); }
  .line pre { max-height: 16em; overflow: auto; }
  .line .source { max-width: 26%; }
  button.line { height: 28px; align-items: center; border-width: 0 0 1px; border-radius: 0; font-weight: 400; text-align: left; }
  .line .cell { flex: none; width: 70px; }
  .line .cell.number { text-align: right; }
  .half { flex: 1; min-width: 0; overflow: auto; }
  .half + .code { flex: 1.3; border-left: 1px solid var(--line); }
  @media (width < 1200px) { .half + .code { display: none; } }
  .side { flex: 0 0 48%; min-width: 0; overflow: auto; border-left: 1px solid var(--line); }
  .code { flex: 1; min-width: 0; overflow: auto; padding: 6px 0; font: var(--mono); counter-reset: line; }
  .code div { width: max-content; min-width: 100%; white-space: pre; counter-increment: line; }
  .code div::before { content: counter(line); display: inline-block; width: 44px; margin-right: 16px; text-align: right; color: var(--muted); }
  .code [aria-current="true"] { background: color-mix(in srgb, var(--accent) 14%, transparent); }
  .code .string { color: var(--good); }
  .code .keyword { color: var(--accent); }
  .callers { flex: 0 0 210px; overflow: auto; border-left: 1px solid var(--line); }
  .callers button { display: grid; gap: 0; height: auto; padding-block: 6px; border: 0; border-radius: 0; text-align: left; }
`;
