// The elements of a native screen, beside its picture.

import { css, html, LitElement, type PropertyValues, type TemplateResult } from "lit";
import { customElement, property, state } from "lit/decorators.js";
import { styleMap } from "lit/directives/style-map.js";
import type { DocumentSnapshot } from "#api/recording";
import { mentions } from "../format.ts";
import { empty, facts, searchBox } from "../parts.ts";
import { type NativeNode, readNative } from "../replay/native.ts";
import { base } from "../styles.ts";
import type { TraceModel } from "./model.ts";

interface Row {
  node: NativeNode;
  /** Among those that are listed. */
  depth: number;
}

function rows(nodes: NativeNode[]): Row[] {
  const open: number[] = [];
  return nodes.map((node) => {
    while ((open.at(-1) ?? -1) >= node.depth) open.pop();
    return { node, depth: open.push(node.depth) - 1 };
  });
}

/** Fires `point` with the node under the pointer, or with none, and `pick` with the one that is clicked. */
@customElement("tl-native-tree")
export class NativeTree extends LitElement {
  static override styles = [
    base,
    css`
      :host { display: flex; flex-direction: column; border-left: 1px solid var(--line); background: var(--surface); }
      .item { height: 24px; border: 0; border-radius: 0; font: var(--mono); }
      .away { color: var(--muted); }
      .target { color: #f0468c; }
      section { flex: none; max-height: 35%; padding: 8px 12px; overflow: auto; border-top: 1px solid var(--line); font: var(--mono); }
      section dl { gap: 0 16px; }
    `,
  ];

  @property({ attribute: false }) accessor model!: TraceModel;
  @property({ attribute: false }) accessor snapshot!: DocumentSnapshot;
  @property({ type: Boolean }) accessor highlights = true;
  @state() accessor nodes: NativeNode[] = [];
  @state() accessor chosen: NativeNode | undefined;
  @state() accessor search = "";
  @state() accessor showsAll = false;

  override async updated(changed: PropertyValues): Promise<void> {
    const { snapshot } = this;
    if (!changed.has("snapshot")) return;
    const nodes = await readNative(this.model, snapshot);
    if (snapshot === this.snapshot) [this.nodes, this.chosen] = [nodes, undefined];
  }

  #tell(type: string, node?: NativeNode): void {
    this.dispatchEvent(new CustomEvent(type, { detail: node }));
  }

  #row({ node, depth }: Row): TemplateResult {
    const choose = () => {
      this.chosen = node;
      this.#tell("pick", node);
    };
    const look = node.isTarget && this.highlights ? "target" : node.box && node.line ? "" : "away";
    return html`<button class="item ${look}" aria-current=${node === this.chosen} @click=${choose}
      style=${styleMap({ paddingLeft: `${12 + 12 * Math.min(depth, 24)}px` })} @mouseenter=${() => this.#tell("point", node)}>
      <span class="cut">${node.line || node.tag}</span>
    </button>`;
  }

  override render(): TemplateResult {
    const isListed = ({ line, tag, attributes }: NativeNode) =>
      (this.showsAll || line) && mentions(this.search, line, tag, ...Object.values(attributes));
    const listed = rows(this.nodes.filter(isListed));
    const search = (text: string) => {
      this.search = text;
    };
    const toggle = () => {
      this.showsAll = !this.showsAll;
    };
    return html`
      <div class="bar row">
        ${searchBox("Search elements", this.search, search)}
        <button aria-pressed=${this.showsAll} @click=${toggle}>Containers</button>
      </div>
      ${
        listed.length > 0
          ? html`<lit-virtualizer scroller role="group" aria-label="Elements" .items=${listed} .renderItem=${(row: Row) => this.#row(row)}
              @mouseleave=${() => this.#tell("point")}></lit-virtualizer>`
          : empty(this.search ? "No elements match" : "No elements")
      }
      ${this.chosen && html`<section aria-label="Attributes">${facts(Object.entries(this.chosen.attributes))}</section>`}`;
  }
}
