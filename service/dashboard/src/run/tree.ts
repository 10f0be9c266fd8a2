// A run's tests, under their files and suites.

import type { LitVirtualizer } from "@lit-labs/virtualizer";
import { css, html, LitElement, type PropertyValues, type TemplateResult } from "lit";
import { customElement, property, query, state } from "lit/decorators.js";
import { ChevronDown, ChevronRight, CircleX } from "lucide";
import { Verdict } from "#api/recording";
import type { TestResult } from "#api/runs";
import { duration, mentions, millis } from "../format.ts";
import { Keys } from "../keys.ts";
import { empty, icon, searchBox, verdictMark } from "../parts.ts";
import { link, path } from "../route.ts";
import { base } from "../styles.ts";

interface Row {
  depth: number;
  name: string;
  /** A suite's path, or a test's id. */
  key: string;
  result?: TestResult;
}

export const verdictOf = (result: TestResult): Verdict => result.attempts.at(-1)?.verdict ?? Verdict.UNSPECIFIED;

/** With each suite's tests together, wherever in the run they came. */
function rowsOf(results: TestResult[], closed: Set<string>, outer: string[] = []): Row[] {
  const depth = outer.length;
  const groups = Map.groupBy(results, (result) => result.test?.suites[depth] ?? result);
  return [...groups].flatMap(([head, members]): Row[] => {
    if (typeof head !== "string")
      return [{ depth, name: head.test?.name ?? "", key: head.test?.id ?? "", result: head }];
    const key = JSON.stringify([...outer, head]);
    return [{ depth, name: head, key }, ...(closed.has(key) ? [] : rowsOf(members, closed, [...outer, head]))];
  });
}

@customElement("tl-test-tree")
export class TestTree extends LitElement {
  static override styles = [
    base,
    css`
      :host { display: flex; flex: 1; flex-direction: column; }
      .bar { gap: 4px; }
      .item { height: 29px; gap: 6px; padding-left: calc(10px + var(--depth) * 14px); }
      button.item { border: 0; border-radius: 0; text-align: left; font-weight: 600; }
      button.item svg { color: var(--muted); }
    `,
  ];

  @property({ attribute: false }) accessor results: TestResult[] = [];
  @property() accessor selected = "";
  @state() accessor filter = "";
  @state() accessor failedOnly = false;
  @state() accessor closed = new Set<string>();
  @query("lit-virtualizer") accessor list: LitVirtualizer | null = null;
  #rows: Row[] = [];

  constructor() {
    super();
    new Keys(this, { n: () => this.#move(1), p: () => this.#move(-1) });
  }

  #move(by: number): void {
    const tests = this.#rows.filter((row) => row.result);
    const next = tests[tests.findIndex((row) => row.key === this.selected) + by];
    if (next) location.hash = link(path().join("/"), { test: next.key });
  }

  override willUpdate(): void {
    const isWanted = (result: TestResult) =>
      (!this.failedOnly || verdictOf(result) === Verdict.FAILED) &&
      mentions(this.filter, ...(result.test?.suites ?? []), result.test?.name);
    this.#rows = rowsOf(this.results.filter(isWanted), this.closed);
  }

  override updated(changed: PropertyValues): void {
    const place = changed.has("selected") ? this.#rows.findIndex((row) => row.key === this.selected) : -1;
    if (place >= 0) requestAnimationFrame(() => this.list?.element(place)?.scrollIntoView({ block: "nearest" }));
  }

  #row({ depth, name, key, result }: Row): TemplateResult {
    const indent = `--depth: ${depth}`;
    if (!result) {
      const isClosed = this.closed.has(key);
      const toggle = () => {
        this.closed = new Set(isClosed ? [...this.closed].filter((other) => other !== key) : [...this.closed, key]);
      };
      return html`<button class="item" style=${indent} aria-expanded=${!isClosed} title=${name} @click=${toggle}>
        ${icon(isClosed ? ChevronRight : ChevronDown)}<span class="cut">${name}</span>
      </button>`;
    }
    const [tries, took] = [result.attempts.length, millis(result.attempts.at(-1)?.duration)];
    return html`<a class="item" style=${indent} href=${link(path().join("/"), { test: key })} title=${name} aria-current=${key === this.selected}>
      ${verdictMark(verdictOf(result))}<span class="grow cut">${name}</span>
      ${tries > 1 ? html`<span class="chip warning" title="Attempts">${tries}×</span>` : ""}
      <span class="number">${took >= 1 ? duration(took) : ""}</span>
    </a>`;
  }

  override render(): TemplateResult {
    const toggleFailed = () => {
      this.failedOnly = !this.failedOnly;
    };
    const setFilter = (filter: string) => {
      this.filter = filter;
    };
    return html`
      <div class="bar row">
        ${searchBox("Filter tests", this.filter, setFilter)}
        <button class="plain" aria-label="Failed only" title="Failed only" aria-pressed=${this.failedOnly} @click=${toggleFailed}>${icon(CircleX)}</button>
      </div>
      ${
        this.#rows.length === 0
          ? empty(this.results.length > 0 ? "No tests match" : "No tests yet")
          : html`<lit-virtualizer scroller role="navigation" aria-label="Tests" .items=${this.#rows}
              .keyFunction=${(row: Row) => row.key} .renderItem=${(row: Row) => this.#row(row)}></lit-virtualizer>`
      }`;
  }
}
