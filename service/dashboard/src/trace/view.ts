// One trace: its steps, the page at the selected one, and the panels.

import { css, html, LitElement, type TemplateResult } from "lit";
import { customElement, property, state } from "lit/decorators.js";
import { type Action, Verdict } from "#api/recording";
import { duration, mentions } from "../format.ts";
import { Keys } from "../keys.ts";
import { empty, problem, searchBox, verdictMark } from "../parts.ts";
import { param, Routed, setParams } from "../route.ts";
import { base } from "../styles.ts";
import "./filmstrip.ts";
import "./header.ts";
import { placeAt, type Timed, TraceModel } from "./model.ts";
import "./panels.ts";
import "./preview.ts";
import type { Mode } from "./preview.ts";
import "./steps.ts";
import type { Step } from "./steps.ts";

const timeTaken = ({ action }: Step) =>
  action.finished ? html`<span class="number">${duration(action.durationMs)}</span>` : verdictMark(Verdict.RUNNING);

@customElement("tl-trace")
export class TraceView extends LitElement {
  static override styles = [
    base,
    css`
      :host { display: flex; flex-direction: column; }
      :host > * { flex: none; }
      .body { display: grid; flex: 1; grid-template: minmax(0, 1fr) auto / clamp(250px, 22vw, 400px) minmax(0, 1fr); min-height: 0; }
      .steps { display: flex; flex-direction: column; grid-row: span 2; min-height: 0; border-right: 1px solid var(--line); background: var(--surface); }
    `,
  ];

  @property() accessor traceId = "";
  /** Parameters that a link to one of its steps needs. */
  @property({ attribute: false }) accessor context = {};
  /** Set while playing or after a seek. Otherwise the time is that of the selected step. */
  @state() accessor playhead: number | undefined;
  @state() accessor playing = false;
  #model!: TraceModel;
  #listed = { key: "", steps: [] as Step[] };

  constructor() {
    super();
    new Routed(this);
    new Keys(this, { " ": () => this.#togglePlaying(), "/": () => this.renderRoot.querySelector("input")?.focus() });
  }

  override connectedCallback(): void {
    this.#model = new TraceModel(this, this.traceId);
    super.connectedCallback();
  }

  get #isLive(): boolean {
    return this.#model.summary?.verdict === Verdict.RUNNING && !this.#model.isComplete;
  }

  /** Until one is chosen: the latest of a live trace, and else the failure that it ended with, or its last. */
  get #action(): Timed<Action> | undefined {
    const { actions, summary } = this.#model;
    if (this.playhead !== undefined) return actions[Math.max(0, placeAt(actions, this.playhead))];
    const failure = summary?.verdict === Verdict.FAILED ? actions.findLast((action) => action.failure) : undefined;
    return this.#model.action(Number(param("step"))) ?? failure ?? actions.at(-1);
  }

  #select(step: number): void {
    [this.playhead, this.playing] = [undefined, false];
    setParams({ ...this.context, step });
  }

  #seek(timeMs: number): void {
    this.playhead = timeMs;
  }

  #show(mode: Mode): void {
    if (mode !== "screen" && this.playhead !== undefined) this.#select(this.#action?.id ?? 0);
    setParams({ ...this.context, show: mode });
  }

  #togglePlaying(): void {
    this.playing = !this.playing;
    if (!this.playing) return;
    const from = this.playhead ?? (param("step") ? (this.#action?.timeMs ?? 0) : 0);
    this.playhead = from < this.#model.endMs ? from : 0;
    let last = performance.now();
    const advance = () => {
      if (!this.playing || !this.isConnected) return;
      const now = performance.now();
      [this.playhead, last] = [Math.min((this.playhead ?? 0) + now - last, this.#model.endMs), now];
      this.playing = this.playhead < this.#model.endMs;
      requestAnimationFrame(advance);
    };
    requestAnimationFrame(advance);
  }

  #steps(search: string): Step[] {
    const key = `${this.#model.revision} ${search}`;
    if (key !== this.#listed.key) {
      const found = this.#model.actions.filter((each) =>
        mentions(search, each.title, each.target, each.detail, each.failure?.message),
      );
      this.#listed = { key, steps: found.map((action) => ({ id: action.id, action, isNotable: !!action.failure })) };
    }
    return this.#listed.steps;
  }

  override render(): TemplateResult {
    const [model, action, search] = [this.#model, this.#action, param("q")];
    if (!model.summary) return html`${problem(model.error)}`;
    const isFollowing = this.#isLive && !param("step");
    // What an action with a target aimed at says more than what it left.
    const usual = action?.target && model.snapshot(action, false)?.actionId === action.id ? "before" : "after";
    const asked = (["before", "after", "screen"] as const).find((each) => each === param("show"));
    const mode = this.playhead !== undefined ? "screen" : (asked ?? (isFollowing ? "screen" : usual));
    const stepTime = action ? action.timeMs + (mode === "before" ? 0 : action.durationMs) : 0;
    const timeMs = this.playhead ?? (isFollowing ? model.endMs : stepTime);
    const steps = this.#steps(search);
    const select = ({ detail }: CustomEvent<number>) => this.#select(detail);
    return html`
      <tl-trace-header .model=${model} .trace=${{ ...model.summary }}></tl-trace-header>
      ${problem(model.error)}
      <tl-filmstrip .model=${model} .revision=${model.revision} .timeMs=${timeMs} .playing=${this.playing}
        @seek=${({ detail }: CustomEvent<number>) => this.#seek(detail)} @play=${this.#togglePlaying}></tl-filmstrip>
      <div class="body">
        <div class="steps">
          <div class="bar row">${searchBox("Search steps, console, network", search, (q) => setParams({ ...this.context, q }))}</div>
          ${
            steps.length > 0
              ? html`<tl-steps .steps=${steps} .selected=${action?.id ?? 0} .note=${timeTaken} @step=${select}></tl-steps>`
              : empty(search ? "No steps match" : model.isComplete ? "No steps" : "Loading")
          }
        </div>
        <tl-preview .model=${model} .revision=${model.revision} .action=${action} .mode=${mode} .timeMs=${timeMs}
          @mode=${({ detail }: CustomEvent<Mode>) => this.#show(detail)}></tl-preview>
        <tl-panels .model=${model} .revision=${model.revision} .action=${action} .search=${search} @step=${select}></tl-panels>
      </div>`;
  }
}
