// Two traces side by side, step for step.

import { css, html, LitElement, type TemplateResult } from "lit";
import { customElement, property, state } from "lit/decorators.js";
import { ArrowLeftRight } from "lucide";
import type { Action } from "#api/recording";
import { Aspect, type Difference, type StepPair } from "#api/trace";
import { messageOf, traces } from "./api.ts";
import { counted, moment } from "./format.ts";
import { empty, icon, problem, verdictMark } from "./parts.ts";
import "./replay/stage.ts";
import { link, param, Routed, setParams } from "./route.ts";
import { base } from "./styles.ts";
import { TraceModel } from "./trace/model.ts";
import "./trace/steps.ts";
import type { Step } from "./trace/steps.ts";

const ASPECTS: Record<number, string> = {
  [Aspect.ACTION]: "Action",
  [Aspect.REQUESTS]: "Requests",
  [Aspect.CONSOLE]: "Console",
  [Aspect.SCREEN]: "Screen",
  [Aspect.RESULT]: "Result",
};

const nameOf = ({ aspect }: Difference) => ASPECTS[aspect] ?? "Other";

@customElement("tl-compare")
export class ComparePage extends LitElement {
  static override styles = [
    base,
    css`
      :host { display: flex; flex-direction: column; }
      header.bar { height: 52px; gap: 12px; }
      .body { display: grid; flex: 1; grid-template: minmax(0, 1fr) minmax(0, 34%) / clamp(280px, 25vw, 420px) repeat(2, minmax(0, 1fr)); min-height: 0; }
      tl-steps { grid-row: span 2; background: var(--surface); }
      .side { display: flex; flex-direction: column; border-left: 1px solid var(--line); }
      .differences { grid-column: span 2; overflow: auto; border: solid var(--line); border-width: 1px 0 0 1px; background: var(--surface); }
      .difference { display: grid; grid-template-columns: repeat(2, minmax(0, 1fr)); gap: 6px 28px; padding: 12px 14px 0; }
      .difference h3 { grid-column: span 2; }
      .difference pre { padding: 6px 10px; border-radius: 7px; color: var(--muted); background: var(--ground); }
      .difference pre.own { color: var(--text); background: color-mix(in srgb, var(--warn) 14%, var(--surface)); }
    `,
  ];

  @property({ attribute: false }) accessor ids: string[] = [];
  @state() accessor pairs: StepPair[] | undefined;
  @state() accessor error = "";
  #models: TraceModel[] = [];
  #steps: Step[] = [];

  constructor() {
    super();
    new Routed(this);
  }

  override async connectedCallback(): Promise<void> {
    this.#models = this.ids.map((id) => new TraceModel(this, id));
    super.connectedCallback();
    try {
      const { steps } = await traces.compareTraces({ leftTraceId: this.ids[0], rightTraceId: this.ids[1] });
      this.#steps = steps.map(({ left, right, differences }, place) => {
        const action = (right?.failure ? right : (left ?? right)) as Action;
        return { id: place + 1, action, isNotable: differences.length > 0 };
      });
      this.pairs = steps;
    } catch (error) {
      this.error = messageOf(error);
    }
  }

  #side(model: TraceModel, step: Action | undefined, label: string): TemplateResult {
    const [trace, action] = [model.summary, step && model.action(step.id)];
    const snapshot = action && model.snapshot(action, true);
    const none = empty(step ? "No picture of this step" : "This trace does not have this step");
    return html`<section class="side" aria-label=${label}>
      <a class="bar row" href=${link(`traces/${model.id}`, { step: step?.id })} title="Open this trace">
        ${trace && verdictMark(trace.verdict)}<h2 class="cut">${trace?.name || model.id}</h2>
        ${trace?.pinned ? html`<span class="chip running">pinned</span>` : ""}<span class="grow"></span>
        <span class="number">${moment(trace?.startTime)}</span>
      </a>
      ${snapshot ? html`<tl-stage .model=${model} .snapshot=${snapshot}></tl-stage>` : none}
    </section>`;
  }

  #note({ id }: Step): unknown {
    const [first] = this.pairs?.[id - 1]?.differences ?? [];
    const { left, right } = this.pairs?.[id - 1] ?? {};
    return (
      first &&
      html`<span class="chip warning">${left && right ? nameOf(first).toLowerCase() : left ? "left only" : "right only"}</span>`
    );
  }

  override render(): TemplateResult {
    const [left, right] = this.#models;
    if (!this.pairs || !left || !right) return html`${problem(this.error)}`;
    const notable = this.#steps.filter((step) => step.isNotable);
    const selected = Number(param("step")) || (notable[0]?.id ?? 1);
    const pair = this.pairs[selected - 1];
    const verdict = notable[0]
      ? `They first differ in step ${notable[0].id} of ${this.pairs.length}, and in ${counted(notable.length, "step")} in all.`
      : `They do not differ in their ${counted(this.pairs.length, "step")}.`;
    const lines = (text: string) => html`<pre class=${text ? "own" : ""}>${text || "nothing of its own"}</pre>`;
    const difference = (each: Difference) =>
      html`<div class="difference"><h3>${nameOf(each)}</h3>${lines(each.left)}${lines(each.right)}</div>`;
    return html`
      <header class="bar row">
        <h1>Compare</h1><p class="grow muted" role="status">${verdict}</p>
        <a class="button" href=${link(`compare/${right.id}/${left.id}`)}>${icon(ArrowLeftRight)}Swap sides</a>
      </header>
      <div class="body">
        <tl-steps .steps=${this.#steps} .selected=${selected} .note=${(step: Step) => this.#note(step)}
          @step=${({ detail }: CustomEvent<number>) => setParams({ step: detail })}></tl-steps>
        ${this.#side(left, pair?.left, "Left trace")}${this.#side(right, pair?.right, "Right trace")}
        <section class="differences" aria-label="Differences">
          ${pair?.differences.length ? pair.differences.map(difference) : empty("No difference in this step")}
        </section>
      </div>`;
  }
}
