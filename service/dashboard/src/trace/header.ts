// A trace's name, and what can be done with it: pin, rerun, compare, export.

import { css, html, LitElement, type TemplateResult } from "lit";
import { customElement, property, query, state } from "lit/decorators.js";
import { Columns2, Download, Pin, RotateCw, X } from "lucide";
import { type Test, type Trace, Verdict } from "#api/recording";
import type { Run } from "#api/runs";
import { TraceFormat } from "#api/trace";
import { attempt, download, joined, traces } from "../api.ts";
import { ago, counted } from "../format.ts";
import { traceRow } from "../lists/traces.ts";
import { empty, icon, iconButton, searchBox, verdictMark } from "../parts.ts";
import { link, path } from "../route.ts";
import { base } from "../styles.ts";
import type { TraceModel } from "./model.ts";

const FORMATS: [TraceFormat, label: string, ending: string][] = [
  [TraceFormat.ZIP, "Whole trace", ".zip"],
  [TraceFormat.HAR, "Network", ".har"],
  [TraceFormat.WEBM, "Video", ".webm"],
  [TraceFormat.MARKDOWN, "Transcript", ".md"],
  [TraceFormat.PYTEST, "Test for pytest", ".py"],
  [TraceFormat.NODE_TEST, "Test for node:test", ".mjs"],
];

export function rerunButton(run: Run, test: Test | undefined): TemplateResult {
  const rerun = async ({ currentTarget }: Event) => {
    const button = Object.assign(currentTarget as HTMLButtonElement, { disabled: true });
    const started = await attempt(traces.rerunTest({ runId: run.id, testId: test?.id }));
    button.disabled = false;
    if (started) location.hash = link(`runs/${started.run?.id}`, { test: test?.id });
  };
  const title = run.canRerun ? "Run this test again" : "Its runner does not share this service's data folder";
  return html`<button ?disabled=${!run.canRerun} title=${title} @click=${rerun}>${icon(RotateCw)}Rerun</button>`;
}

@customElement("tl-trace-header")
export class TraceHeader extends LitElement {
  static override styles = [
    base,
    css`
      .bar { height: 52px; gap: 6px; }
      .bar > .verdict { margin-right: 4px; }
      .bar > .verdict svg { width: 18px; height: 18px; }
      .about { font-size: 12px; }
      [popover] { inset: 98px 12px auto auto; padding: 4px; border-radius: 9px; }
      [popover] button { display: flex; width: 210px; border: 0; font-weight: 400; text-align: left; }
      dialog { width: 640px; }
      .others { overflow: auto; height: 330px; margin: 0 -12px; }
      .others .item { height: 52px; gap: 12px; border-radius: 8px; }
    `,
  ];

  @property({ attribute: false }) accessor model!: TraceModel;
  @property({ attribute: false }) accessor trace!: Trace;
  @state() accessor run: Run | undefined;
  /** For a rerun, the trace of the same test in the run that it repeats. */
  @state() accessor original: Trace | undefined;
  @state() accessor search = "";
  @state() accessor others: Trace[] = [];
  @query("dialog") accessor chooser!: HTMLDialogElement;

  override async firstUpdated(): Promise<void> {
    const { runId, test } = this.trace.attempt ?? {};
    if (!runId || !test) return;
    this.run = await traces.getRun({ runId }).then(
      ({ run }) => run,
      () => undefined,
    );
    if (!this.run?.rerunOf) return;
    const before = await attempt(
      traces.listTraces({ runId: this.run.rerunOf, contains: this.trace.name, pageSize: 1000 }),
    );
    const same = before?.traces.filter((other) => other.attempt?.test?.id === test.id) ?? [];
    this.original = same.find((other) => other.pinned) ?? same[0];
  }

  async #pin(): Promise<void> {
    await attempt(
      traces.pinTrace({ traceId: this.trace.id, pinned: !this.trace.pinned }).then(() => this.model.refreshSummary()),
    );
  }

  async #export(format: TraceFormat, ending: string): Promise<void> {
    const file = await attempt(joined(traces.exportTrace({ traceId: this.trace.id, format })));
    if (file) download(file, `${format === TraceFormat.PYTEST ? "test_" : "trace-"}${this.trace.id}${ending}`);
  }

  async #find(contains: string): Promise<void> {
    this.search = contains;
    const found = await attempt(traces.listTraces({ contains }));
    if (this.search === contains) this.others = found?.traces.filter(({ id }) => id !== this.trace.id) ?? [];
  }

  #choose(): void {
    void this.#find(this.trace.name);
    this.chooser.showModal();
  }

  override render(): TemplateResult {
    const { trace, run, original } = this;
    const test = trace.attempt?.test;
    const about = [
      test?.suites.join(" › "),
      this.model.sessions[0]?.platform,
      counted(this.model.actions.length, "action"),
      ago(trace.startTime),
    ];
    const itsRun =
      run && path()[0] !== "runs"
        ? html` · <a class="running" href=${link(`runs/${run.id}`, { test: test?.id })}>its run</a>`
        : "";
    const isOver = trace.verdict !== Verdict.RUNNING;
    return html`
      <header class="bar row" aria-label="Trace">
        ${verdictMark(trace.verdict)}
        <div class="grow"><h1 class="cut">${trace.name || trace.id}</h1><p class="about muted cut">${about.filter(Boolean).join(" · ")}${itsRun}</p></div>
        <button aria-pressed=${trace.pinned} title="A pinned trace is never removed" @click=${this.#pin}>${icon(Pin)}${trace.pinned ? "Pinned" : "Pin"}</button>
        ${run && rerunButton(run, test)}
        ${
          original && isOver
            ? html`<a class="button primary" href=${link(`compare/${original.id}/${trace.id}`)}>${icon(Columns2)}Compare with the original</a>`
            : html`<button @click=${this.#choose}>${icon(Columns2)}Compare</button>`
        }
        <button popovertarget="formats">${icon(Download)}Export</button>
      </header>
      ${trace.warning && html`<p class="notice warning" role="status">${trace.warning}</p>`}
      <div id="formats" popover>${FORMATS.map(
        ([format, label, ending]) =>
          html`<button popovertarget="formats" @click=${() => this.#export(format, ending)}><span class="grow">${label}</span><code class="muted">${ending}</code></button>`,
      )}</div>
      <dialog aria-label="Compare with" closedby="any"><div class="stack">
        <div class="row"><h1 class="grow">Compare with</h1>${iconButton("Close", X, () => this.chooser.close())}</div>
        ${searchBox("Search traces", this.search, (contains) => this.#find(contains))}
        <div class="others">
          ${this.others.length > 0 ? this.others.map((other) => traceRow(other, link(`compare/${trace.id}/${other.id}`))) : empty("No other trace matches")}
        </div>
      </div></dialog>`;
  }
}
