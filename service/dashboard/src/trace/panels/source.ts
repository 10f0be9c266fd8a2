// The line of the test that made the selected step.

import { html, type TemplateResult } from "lit";
import { guard } from "lit/directives/guard.js";
import { ref } from "lit/directives/ref.js";
import { until } from "lit/directives/until.js";
import type { CallSite, Blob as Stored } from "#api/recording";
import { fileName } from "../../format.ts";
import { empty } from "../../parts.ts";
import type { TraceModel } from "../model.ts";
import type { Panel } from "./panel.ts";

/** Enough colour to read Python and JavaScript by, one line at a time. */
const TOKEN =
  /("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`[^`]*`)|((?:#|\/\/) .*)|\b(async|await|class|const|def|elif|else|export|for|from|function|if|import|in|let|return|assert|with|yield)\b/g;

function coloured(line: string): unknown[] {
  const parts: unknown[] = [];
  let end = 0;
  for (const { 0: token, 1: string, 2: comment, index } of line.length < 500 ? line.matchAll(TOKEN) : []) {
    parts.push(
      line.slice(end, index),
      html`<span class=${string ? "string" : comment ? "muted" : "keyword"}>${token}</span>`,
    );
    end = index + token.length;
  }
  return [...parts, line.slice(end)];
}

function centre(line: Element | undefined): void {
  requestAnimationFrame(() => {
    const box = line?.parentElement;
    if (line && box)
      box.scrollTop += line.getBoundingClientRect().y - box.getBoundingClientRect().y - box.clientHeight / 2;
  });
}

export function listing(model: TraceModel, source: Stored, line: number): TemplateResult {
  const row = (text: string, place: number) =>
    place + 1 === line
      ? html`<div aria-current="true" ${ref(centre)}>${coloured(text)}</div>`
      : html`<div>${coloured(text)}</div>`;
  const rows = async () => (await model.text(source)).split(/\r\n?|\n/).map(row);
  return html`<div class="code">${guard([source, line], () => until(rows()))}</div>`;
}

export const sourcePanel: Panel = ({ model, action, chosen, choose }) => {
  const stack = action?.stack ?? [];
  const site = stack.find((each) => each === chosen) ?? stack[0] ?? model.summary?.attempt?.test?.location;
  if (!site) return empty("No call site", "The SDKs and the reporters send theirs.");
  const source = model.sources.get(site.file);
  const caller = (each: CallSite) =>
    html`<button class="item" aria-current=${each === site} title=${each.file} @click=${() => choose(each)}>
      <span class="cut">${each.function || "(anonymous)"}</span><span class="number cut">${fileName(each.file)}:${each.line}</span>
    </button>`;
  const why = model.isComplete ? "Only a full trace has its sources." : "Sources are stored when the test ends.";
  return html`
    ${source ? listing(model, source, site.line) : empty(`${site.file}:${site.line}`, why)}
    ${stack.length > 0 ? html`<div class="callers">${stack.map(caller)}</div>` : ""}`;
};
