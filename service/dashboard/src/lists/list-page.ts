// What the pages that list things share.

import { css, html, LitElement, type TemplateResult } from "lit";
import { state } from "lit/decorators.js";
import { Keys } from "../keys.ts";
import { empty, problem, searchBox } from "../parts.ts";
import { Poll } from "../poll.ts";
import { param, Routed, setParams } from "../route.ts";
import { base } from "../styles.ts";

const PAGE_SIZE = 100;

export const listStyles = [
  base,
  css`
    :host { overflow: auto; }
    .page { max-width: 1120px; margin: 0 auto; padding: 28px 24px; gap: 16px; }
    h1 { font-size: 20px; letter-spacing: -.01em; }
    .search { flex: 0 1 300px; }
    .search input { background: var(--surface); }
    .card { overflow: hidden; border: 1px solid var(--line); border-radius: 12px; background: var(--surface); }
    .card .item { gap: 14px; height: 58px; padding: 0 18px; }
    .card .item + .item { border-top: 1px solid var(--line); }
    .item .verdict svg { width: 18px; height: 18px; }
    .item .number { width: 84px; text-align: right; }
    .item .number:last-child { width: auto; min-width: 84px; }
    .empty { padding: 72px 24px; }
    .more { justify-self: center; }
  `,
];

export abstract class ListPage<Item> extends LitElement {
  static override styles = listStyles;

  protected abstract readonly heading: string;
  /** What to do when there is nothing yet. */
  protected abstract readonly advice: TemplateResult;
  protected abstract list(contains: string, limit: number): Promise<Item[]>;
  protected abstract row(item: Item): TemplateResult;

  @state() accessor limit = PAGE_SIZE;
  readonly #items = new Poll(
    this,
    () => this.list(param("q"), this.limit),
    () => `${this.limit} ${location.hash}`,
  );

  constructor() {
    super();
    new Routed(this);
    new Keys(this, { "/": () => this.renderRoot.querySelector("input")?.focus() });
  }

  protected filters(): unknown {
    return "";
  }

  override render(): TemplateResult {
    const [items, things] = [this.#items.value, this.heading.toLowerCase()];
    const none = param("q") || param("pinned") ? empty(`No ${things} match`) : empty(`No ${things} yet`, this.advice);
    const more = () => {
      this.limit += PAGE_SIZE;
    };
    return html`<div class="page stack">
      <div class="row">
        <h1 class="grow">${this.heading}</h1>
        ${this.filters()}${searchBox(`Search ${things}`, param("q"), (q) => setParams({ q }))}
      </div>
      ${problem(this.#items.error)}
      ${items && html`<div class="card">${items.length > 0 ? items.map((item) => this.row(item)) : none}</div>`}
      ${items?.length === this.limit ? html`<button class="more" @click=${more}>Show more</button>` : ""}
    </div>`;
  }
}
