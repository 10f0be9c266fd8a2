// The page at the selected step, and the inspector.

import { fromJson, type JsonValue } from "@bufbuild/protobuf";
import { css, html, LitElement, type TemplateResult } from "lit";
import { customElement, property, state } from "lit/decorators.js";
import { Copy, Crosshair, X } from "lucide";
import { LocatorSchema } from "#api/locator";
import type { Action } from "#api/recording";
import { attempt, traces } from "../api.ts";
import { Keys } from "../keys.ts";
import { empty, icon, iconButton } from "../parts.ts";
import type { NativeNode } from "../replay/native.ts";
import "../replay/stage.ts";
import { base } from "../styles.ts";
import type { Timed, TraceModel } from "./model.ts";
import "./native-tree.ts";

export type Mode = "before" | "after" | "screen";

const MODES: [Mode, string][] = [
  ["before", "Before"],
  ["after", "After"],
  ["screen", "Screen"],
];

/** Fires `mode` with the one that is asked for. */
@customElement("tl-preview")
export class Preview extends LitElement {
  static override styles = [
    base,
    css`
      :host { display: flex; flex-direction: column; background: var(--ground); }
      .modes { gap: 0; padding: 2px; border-radius: 8px; background: var(--raised); }
      .modes button { height: 24px; border: 0; border-radius: 6px; color: var(--muted); background: none; }
      .modes button[aria-pressed="true"] { color: var(--text); background: var(--surface); box-shadow: 0 1px 2px #0002; }
      .address { padding: 4px 12px; border-radius: 7px; color: var(--muted); background: var(--ground); min-height: 27px; }
      .picked { align-items: start; padding: 6px 8px 6px 14px; border-bottom: 1px solid var(--line); background: var(--surface); }
      .picked dl { gap: 0 16px; }
      .picked .plain { height: 24px; }
      .sides { display: flex; flex: 1; min-height: 0; }
      tl-native-tree { flex: 0 0 45%; }
      .picked code { user-select: all; }
    `,
  ];

  @property({ attribute: false }) accessor model!: TraceModel;
  @property({ type: Number }) accessor revision = 0;
  @property({ attribute: false }) accessor action: Timed<Action> | undefined;
  @property() accessor mode: Mode = "after";
  @property({ type: Number }) accessor timeMs = 0;
  @state() accessor picking = false;
  @state() accessor picked: Record<string, string> | undefined;
  @state() accessor marked: DOMRect | undefined;

  constructor() {
    super();
    const [b, a, s] = [() => this.#ask("before"), () => this.#ask("after"), () => this.#ask("screen")];
    new Keys(this, { b, a, s, i: () => this.#togglePicking(), Escape: () => this.picking && this.#togglePicking() });
  }

  #ask(mode: Mode): void {
    this.dispatchEvent(new CustomEvent("mode", { detail: mode }));
  }

  #togglePicking(): void {
    this.picking = !this.picking && this.model.hasSnapshots;
    if (this.picking && this.mode === "screen") this.#ask("after");
  }

  async #pick({ detail: element }: CustomEvent<Element | NativeNode>): Promise<void> {
    this.picking = false;
    const { locator, selector } =
      "nodeType" in element
        ? (await import("/inspector.js")).inspect(element)
        : { ...element, locator: element.locator && JSON.parse(element.locator) };
    if (!locator) {
      this.picked = undefined;
      return;
    }
    const code = await attempt(traces.formatLocator({ locator: fromJson(LocatorSchema, locator as JsonValue) }));
    this.picked = { Selector: selector, Python: code?.python ?? "", Node: code?.node ?? "" };
  }

  #pickedLocator(picked: Record<string, string>): TemplateResult {
    const close = () => {
      this.picked = undefined;
    };
    const row = ([name, code]: [string, string]) =>
      html`<dt>${name}</dt><dd class="row"><code>${code}</code>${navigator.clipboard && iconButton(`Copy ${name}`, Copy, () => navigator.clipboard.writeText(code))}</dd>`;
    return html`<section class="picked row" aria-label="Picked element">
      <dl class="grow">${Object.entries(picked).map(row)}</dl>${iconButton("Close", X, close)}
    </section>`;
  }

  override render(): TemplateResult {
    const { model, action, mode } = this;
    const dom = action && model.snapshot(action, mode !== "before");
    const [snapshot, frame] = [mode === "screen" ? undefined : dom, model.frameAt(this.timeMs)];
    const isItsOwn = snapshot?.actionId === action?.id;
    const screen = dom?.documents.find((each) => each.screen);
    const mark = ({ detail }: CustomEvent<NativeNode | null>) => {
      this.marked = detail?.box;
    };
    const tree =
      screen &&
      html`<tl-native-tree .model=${model} .snapshot=${screen} .highlights=${isItsOwn} @point=${mark} @pick=${this.#pick}></tl-native-tree>`;
    const advice = html`Record with <code>trace="full"</code> for snapshots, frames, bodies and sources.`;
    return html`
      <div class="bar row">
        <div class="modes row" role="group" aria-label="What to show">
          ${MODES.map(([each, label]) => html`<button aria-pressed=${each === mode} @click=${() => this.#ask(each)}>${label}</button>`)}
        </div>
        <span class="address grow cut">${dom?.documents[0]?.url}</span>
        <button aria-pressed=${this.picking} ?disabled=${!model.hasSnapshots} title="Pick an element for its selector" @click=${this.#togglePicking}>
          ${icon(Crosshair)}Inspect
        </button>
      </div>
      ${this.picked && this.#pickedLocator(this.picked)}
      ${
        snapshot || frame
          ? html`<div class="sides"><tl-stage .marked=${snapshot && this.marked} .model=${model} .snapshot=${snapshot} .frame=${snapshot ? undefined : frame} .highlights=${isItsOwn}
              .point=${isItsOwn && !snapshot?.after ? action?.point : undefined} .picking=${this.picking} @pick=${this.#pick}></tl-stage>${tree}</div>`
          : model.actions.length > 0
            ? empty("No picture of this step", advice)
            : ""
      }`;
  }
}
