// A list of steps of any length. Only the rows on screen exist.

import type { LitVirtualizer } from "@lit-labs/virtualizer";
import { css, html, LitElement, type PropertyValues, type TemplateResult } from "lit";
import { customElement, property, query } from "lit/decorators.js";
import {
  ArrowRight,
  CheckCheck,
  Code,
  Dot,
  Eye,
  Keyboard,
  ListChecks,
  MousePointer2,
  Pointer,
  Power,
  SquareCheck,
  TextCursorInput,
  X,
} from "lucide";
import type { Action } from "#api/recording";
import { Keys } from "../keys.ts";
import { icon } from "../parts.ts";
import { base } from "../styles.ts";

export interface Step {
  /** From 1. */
  id: number;
  action: Action;
  /** What `e` jumps to. */
  isNotable: boolean;
}

const SHAPES = {
  Navigate: ArrowRight,
  Click: MousePointer2,
  Hover: MousePointer2,
  Drag: MousePointer2,
  LongPress: Pointer,
  Swipe: Pointer,
  Pinch: Pointer,
  CreateSession: Power,
  Fill: TextCursorInput,
  Type: Keyboard,
  Press: Keyboard,
  Focus: TextCursorInput,
  Check: SquareCheck,
  Select: SquareCheck,
  Expect: CheckCheck,
  Step: ListChecks,
  Evaluate: Code,
  Read: Eye,
  Find: Eye,
  FindText: Eye,
  Snapshot: Eye,
  Screenshot: Eye,
};

/** Fires `step` with the id of the one that is chosen. */
@customElement("tl-steps")
export class Steps extends LitElement {
  static override styles = [
    base,
    css`
      :host { display: flex; flex: 1; flex-direction: column; }
      .item { height: 42px; gap: 10px; line-height: 1.3; contain: strict; }
      .item > svg { color: var(--muted); }
      .item.failed > svg, .item.failed .muted { color: inherit; }
      b { font-weight: 600; }
      code { display: block; font-size: 11px; line-height: 1.4; }
    `,
  ];

  @property({ attribute: false }) accessor steps: Step[] = [];
  @property({ type: Number }) accessor selected = 0;
  /** What ends a step's row. */
  @property({ attribute: false }) accessor note: (step: Step) => unknown = () => "";
  @query("lit-virtualizer") accessor list!: LitVirtualizer;

  constructor() {
    super();
    const [next, previous] = [
      () => this.#choose(this.steps[this.#place + 1]),
      () => this.#choose(this.steps[this.#place - 1]),
    ];
    const notable = () => [...this.steps.slice(this.#place + 1), ...this.steps].find((step) => step.isNotable);
    new Keys(this, {
      ...{ ArrowDown: next, j: next, ArrowUp: previous, k: previous },
      Home: () => this.#choose(this.steps[0]),
      End: () => this.#choose(this.steps.at(-1)),
      e: () => this.#choose(notable()),
    });
  }

  get #place(): number {
    return this.steps.findIndex((step) => step.id === this.selected);
  }

  #choose(step: Step | undefined): void {
    if (step) this.dispatchEvent(new CustomEvent("step", { detail: step.id }));
  }

  override async updated(changed: PropertyValues): Promise<void> {
    if (!changed.has("selected") && (changed.get("steps")?.length ?? 0) === this.steps.length) return;
    // The list takes its items in a frame of its own.
    await new Promise(requestAnimationFrame);
    const isLive = !changed.has("selected") && this.list.scrollTop > 0;
    if (this.#place >= 0 && !isLive) this.list.element(this.#place)?.scrollIntoView({ block: "nearest" });
  }

  #row(step: Step): TemplateResult {
    const { title, method, target, detail, failure } = step.action;
    return html`<div class="item ${failure ? "failed" : ""}" role="option" id="step-${step.id}" aria-selected=${step.id === this.selected} @click=${() => this.#choose(step)}>
      ${icon(failure ? X : (SHAPES[method as keyof typeof SHAPES] ?? Dot))}
      <div class="grow" title=${[title, target, detail].join(" ")}>
        <div class="cut"><b>${title}</b> ${target && detail}</div>
        <code class="muted cut">${target || detail}</code>
      </div>
      ${this.note(step)}
    </div>`;
  }

  override render(): TemplateResult {
    return html`<lit-virtualizer scroller role="listbox" aria-label="Steps" tabindex="0" aria-activedescendant="step-${this.selected}"
      .items=${this.steps} .keyFunction=${(step: Step) => step.id} .renderItem=${(step: Step) => this.#row(step)}></lit-virtualizer>`;
  }
}
