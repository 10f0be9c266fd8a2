// The tabs under the preview.

import { css, html, LitElement, type TemplateResult } from "lit";
import { customElement, property, state } from "lit/decorators.js";
import { keyed } from "lit/directives/keyed.js";
import type { Action } from "#api/recording";
import { Keys } from "../keys.ts";
import { param, Routed, setParams } from "../route.ts";
import { base } from "../styles.ts";
import type { Timed, TraceModel } from "./model.ts";
import { consoleLines, consolePanel } from "./panels/console.ts";
import { attachmentsPanel, errorsOf, errorsPanel, metadataPanel, stepPanel, transcriptPanel } from "./panels/facts.ts";
import { networkPanel, requestsOf } from "./panels/network.ts";
import { type Panel, panelStyles, type View } from "./panels/panel.ts";
import { sourcePanel } from "./panels/source.ts";

const PANELS: [name: string, panel: Panel, count?: (view: View) => number][] = [
  ["Step", stepPanel],
  ["Source", sourcePanel],
  ["Console", consolePanel, (view) => consoleLines(view).length],
  ["Network", networkPanel, (view) => requestsOf(view).length],
  ["Errors", errorsPanel, (view) => errorsOf(view).length],
  ["Attachments", attachmentsPanel, (view) => view.model.attachments.length],
  ["Transcript", transcriptPanel],
  ["Metadata", metadataPanel],
];

/** Fires `step` with the id of one that is to be selected. */
@customElement("tl-panels")
export class Panels extends LitElement {
  static override styles = [
    base,
    panelStyles,
    css`
      :host { position: relative; display: flex; flex-direction: column; border-top: 1px solid var(--line); background: var(--surface); }
      .handle { position: absolute; z-index: 1; inset: -3px 0 auto; height: 7px; cursor: ns-resize; touch-action: none; }
      [role="tablist"] { height: 36px; gap: 0; padding: 0 6px; overflow-x: auto; }
      [role="tab"] { height: 35px; border: 0; border-radius: 0; color: var(--muted); background: none; }
      [role="tab"][aria-selected="true"] { color: var(--text); box-shadow: inset 0 -2px var(--accent); }
      [role="tab"] .chip { padding: 0 6px; font-size: 11px; }
      [role="tabpanel"] { display: flex; overflow: auto; }
    `,
  ];

  @property({ attribute: false }) accessor model!: TraceModel;
  @property({ type: Number }) accessor revision = 0;
  @property({ attribute: false }) accessor action: Timed<Action> | undefined;
  @property() accessor search = "";
  @state() accessor height = Math.round(innerHeight * 0.24);
  @state() accessor chosen: unknown;
  #memo = { key: "", values: new Map<unknown, unknown>() };

  constructor() {
    super();
    new Routed(this);
    new Keys(this, { "[": () => this.#open(this.#place - 1), "]": () => this.#open(this.#place + 1) });
  }

  get #place(): number {
    return Math.max(
      0,
      PANELS.findIndex(([name]) => name.toLowerCase() === param("panel")),
    );
  }

  #open(place: number): void {
    setParams({ panel: PANELS.at(place % PANELS.length)?.[0].toLowerCase() });
  }

  #resize(event: PointerEvent): void {
    if (event.type === "pointerdown") (event.target as Element).setPointerCapture(event.pointerId);
    if (event.buttons === 1) this.height = Math.min(Math.max(0, innerHeight - event.clientY - 36), innerHeight - 300);
  }

  #view(): View {
    const key = `${this.revision} ${this.search}`;
    if (this.#memo.key !== key) this.#memo = { key, values: new Map() };
    const { values } = this.#memo;
    return {
      ...{ model: this.model, action: this.action, search: this.search, chosen: this.chosen },
      choose: (item) => {
        this.chosen = item;
      },
      select: (id) => this.dispatchEvent(new CustomEvent("step", { detail: id })),
      remember: <T>(name: unknown, make: () => T) =>
        (values.has(name) ? values : values.set(name, make())).get(name) as T,
    };
  }

  override render(): TemplateResult {
    const [view, place] = [this.#view(), this.#place];
    const tab = ([name, , count]: (typeof PANELS)[number], index: number) => {
      const number = count?.(view);
      return html`<button role="tab" aria-selected=${index === place} @click=${() => this.#open(index)}>
        ${name}${number ? html` <span class="chip ${name === "Errors" ? "failed" : ""}">${number}</span>` : ""}
      </button>`;
    };
    return html`
      <div class="handle" @pointerdown=${this.#resize} @pointermove=${this.#resize}></div>
      <div class="bar row" role="tablist">${PANELS.map(tab)}</div>
      ${keyed(place, html`<div role="tabpanel" aria-label=${PANELS[place]?.[0] ?? ""} style="height: ${this.height}px">${PANELS[place]?.[1](view)}</div>`)}`;
  }
}
