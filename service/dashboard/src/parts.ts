// Small pieces of markup that several pages use.

import { html, type TemplateResult } from "lit";
import { guard } from "lit/directives/guard.js";
import {
  Circle,
  CircleCheck,
  CircleDot,
  CircleMinus,
  CircleStop,
  CircleX,
  createElement,
  type IconNode,
  LoaderCircle,
  Search,
} from "lucide";
import { Verdict } from "#api/recording";

export const icon = (shape: IconNode): unknown => guard([shape], () => createElement(shape, { "aria-hidden": "true" }));

const VERDICTS: Record<Verdict, [word: string, shape: IconNode]> = {
  [Verdict.UNSPECIFIED]: ["pending", Circle],
  [Verdict.RUNNING]: ["running", LoaderCircle],
  [Verdict.PASSED]: ["passed", CircleCheck],
  [Verdict.FAILED]: ["failed", CircleX],
  [Verdict.SKIPPED]: ["skipped", CircleMinus],
  [Verdict.INTERRUPTED]: ["interrupted", CircleStop],
  [Verdict.ENDED]: ["ended", CircleDot],
};

export const verdictWord = (verdict: Verdict): string => (VERDICTS[verdict] ?? VERDICTS[Verdict.ENDED])[0];

export function verdictMark(verdict: Verdict): TemplateResult {
  const [word, shape] = VERDICTS[verdict] ?? VERDICTS[Verdict.ENDED];
  return html`<span class="verdict ${word}" role="img" aria-label=${word} title=${word}>${icon(shape)}</span>`;
}

export function searchBox(label: string, value: string, change: (value: string) => void): TemplateResult {
  const input = (event: Event) => change((event.target as HTMLInputElement).value);
  return html`<div class="search grow">
    ${icon(Search)}<input type="search" aria-label=${label} placeholder=${label} .value=${value} @input=${input}>
  </div>`;
}

export function iconButton(label: string, shape: IconNode, click: () => unknown): TemplateResult {
  return html`<button class="plain" aria-label=${label} title=${label} @click=${click}>${icon(shape)}</button>`;
}

export function empty(title: string, advice: unknown = ""): TemplateResult {
  return html`<div class="empty"><strong>${title}</strong><p>${advice}</p></div>`;
}

export const problem = (message: string): unknown =>
  message && html`<p class="notice failed" role="alert">${message}</p>`;

/** Those that have a value. */
export function facts(pairs: [name: string, value: unknown][]): TemplateResult {
  return html`<dl>${pairs.map(([name, value]) => (value ? html`<dt>${name}</dt><dd>${value}</dd>` : ""))}</dl>`;
}
