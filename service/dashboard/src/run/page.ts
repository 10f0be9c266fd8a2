// One run: its tests, and the trace of the one that is selected.

import { equals } from "@bufbuild/protobuf";
import { css, html, LitElement, type TemplateResult } from "lit";
import { customElement, property } from "lit/decorators.js";
import { keyed } from "lit/directives/keyed.js";
import { Square } from "lucide";
import { type Attempt, Verdict } from "#api/recording";
import { type Run, RunSchema, type TestResult } from "#api/runs";
import { attempt, paged, traces } from "../api.ts";
import { ago } from "../format.ts";
import { tallies } from "../lists/runs.ts";
import { empty, icon, problem, verdictMark, verdictWord } from "../parts.ts";
import { Poll } from "../poll.ts";
import { link, param, Routed } from "../route.ts";
import { base } from "../styles.ts";
import { rerunButton } from "../trace/header.ts";
import { verdictOf } from "./tree.ts";

interface Loaded {
  run: Run;
  results: TestResult[];
}

@customElement("tl-run")
export class RunPage extends LitElement {
  static override styles = [
    base,
    css`
      :host { display: grid; grid-template: minmax(0, 1fr) / clamp(220px, 19vw, 340px) minmax(0, 1fr); }
      aside, section { display: flex; flex-direction: column; min-height: 0; }
      aside { border-right: 1px solid var(--line); background: var(--surface); }
      aside header { gap: 7px; padding: 12px; border-bottom: 1px solid var(--line); }
      .tallies { flex-wrap: wrap; gap: 4px; }
      tl-trace { flex: 1; }
      .attempts { height: 38px; gap: 4px; }
      .attempts a { padding: 3px 9px; border-radius: 7px; }
      .attempts a[aria-current="true"] { background: var(--raised); }
      .heading { height: 52px; }
      pre { overflow: auto; padding: 16px; }
    `,
  ];

  @property() accessor runId = "";
  readonly #loaded = new Poll<Loaded>(this, (known) => this.#load(known));

  constructor() {
    super();
    new Routed(this);
  }

  async #load(known: Loaded | undefined): Promise<Loaded> {
    const { runId } = this;
    const run = (await traces.getRun({ runId })).run as Run;
    if (known && run.verdict !== Verdict.RUNNING && equals(RunSchema, known.run, run)) return known;
    return {
      run,
      results: await paged(
        (paging) => traces.listTests({ ...paging, runId }),
        (page) => page.tests,
      ),
    };
  }

  /** Until one is chosen: the test that is running, and in the end the first that failed. */
  #selected({ results }: Loaded): TestResult | undefined {
    const hasTrace = (result: TestResult) => !!result.attempts.at(-1)?.traceId;
    const first = (verdict: Verdict) => results.find((result) => verdictOf(result) === verdict);
    const live = results.find((result) => verdictOf(result) === Verdict.RUNNING && hasTrace(result));
    const chosen = results.find((result) => result.test?.id === param("test"));
    return chosen ?? live ?? first(Verdict.FAILED) ?? results.find(hasTrace) ?? first(Verdict.RUNNING) ?? results[0];
  }

  #untraced(run: Run, result: TestResult, tried: Attempt | undefined): TemplateResult {
    const verdict = tried?.verdict ?? Verdict.UNSPECIFIED;
    const isOver = verdict !== Verdict.RUNNING && verdict !== Verdict.UNSPECIFIED;
    const why = `It used no session, or the retention policy dropped it.${run.canRerun ? " A rerun keeps its trace." : ""}`;
    const none = isOver ? empty("This attempt has no trace", why) : empty(tried ? "It is running" : "It has not run");
    return html`
      <div class="bar heading row">
        ${verdictMark(verdict)}<h1 class="grow cut">${result.test?.name}</h1>${rerunButton(run, result.test)}
      </div>
      ${tried?.error ? html`<pre class=${verdictWord(verdict)}>${tried.error}</pre>` : none}`;
  }

  #test(run: Run, result: TestResult): TemplateResult {
    const { attempts, test } = result;
    const tried = attempts.find(({ number }) => String(number) === param("attempt")) ?? attempts.at(-1);
    const tab = (each: Attempt) =>
      html`<a class="row" aria-current=${each === tried} href=${link(`runs/${run.id}`, { test: test?.id, attempt: each.number })}>
        ${verdictMark(each.verdict)}${each.number === 0 ? "First attempt" : `Retry ${each.number}`}
      </a>`;
    // A link to a step has to name its test, which until then was only the default.
    const context = { test: test?.id, attempt: attempts.length > 1 ? tried?.number : undefined };
    return html`
      ${attempts.length > 1 ? html`<nav class="bar attempts row" aria-label="Attempts">${attempts.map(tab)}</nav>` : ""}
      ${tried?.traceId ? keyed(tried.traceId, html`<tl-trace .traceId=${tried.traceId} .context=${context}></tl-trace>`) : this.#untraced(run, result, tried)}`;
  }

  override render(): TemplateResult {
    const { value: loaded, error } = this.#loaded;
    if (!loaded) return html`<aside></aside><section>${problem(error)}</section>`;
    const [{ run, results }, selected] = [loaded, this.#selected(loaded)];
    const stop = () => attempt(traces.stopRun({ runId: run.id }));
    const original =
      run.rerunOf &&
      html` · <a class="running" href=${link(`runs/${run.rerunOf}`, { test: selected?.test?.id })}>rerun</a>`;
    const idle = run.verdict === Verdict.RUNNING ? empty("Waiting for the runner") : empty("The run has no tests");
    return html`
      <aside aria-label="Run">
        <header class="stack">
          <div class="row">
            ${verdictMark(run.verdict)}
            <div class="grow"><h2 class="cut">${run.name || run.id}</h2><p class="muted cut">${run.runner} · ${ago(run.startTime)}${original}</p></div>
            ${run.verdict === Verdict.RUNNING ? html`<button @click=${stop}>${icon(Square)}Stop</button>` : ""}
          </div>
          <div class="tallies row">${tallies(run)}</div>
        </header>
        <tl-test-tree .results=${results} .selected=${selected?.test?.id ?? ""}></tl-test-tree>
      </aside>
      <section>
        ${problem(error)}
        ${run.error ? html`<pre class="failed" role="alert">${run.error}</pre>` : selected ? this.#test(run, selected) : idle}
      </section>`;
  }
}
