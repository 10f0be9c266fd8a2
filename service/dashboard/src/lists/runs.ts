// The runs that test runners have reported.

import { timestampMs } from "@bufbuild/protobuf/wkt";
import { html, type TemplateResult } from "lit";
import { customElement } from "lit/decorators.js";
import type { Run } from "#api/runs";
import { paged, traces } from "../api.ts";
import { ago, counted, duration, moment } from "../format.ts";
import { verdictMark } from "../parts.ts";
import { link } from "../route.ts";
import { ListPage } from "./list-page.ts";

export function tallies({ failedCount, passedCount, skippedCount }: Run): unknown {
  const counts = Object.entries({ failed: failedCount, passed: passedCount, skipped: skippedCount });
  return counts.map(([word, count]) => (count > 0 ? html`<span class="chip ${word}">${count} ${word}</span>` : ""));
}

@customElement("tl-runs")
export class Runs extends ListPage<Run> {
  protected readonly heading = "Runs";
  protected readonly advice = html`Run pytest with a Touchline fixture, or Node's tests with a Touchline reporter.<br>
    What scripts and agents did is under <a class="running" href=${link("traces")}>Traces</a>.`;

  protected list(contains: string, limit: number): Promise<Run[]> {
    return paged(
      (paging) => traces.listRuns({ ...paging, contains }),
      (page) => page.runs,
      limit,
    );
  }

  protected row(run: Run): TemplateResult {
    const took = run.startTime && run.updateTime ? timestampMs(run.updateTime) - timestampMs(run.startTime) : 0;
    return html`<a class="item" href=${link(`runs/${run.id}`)}>
      ${verdictMark(run.verdict)}
      <div class="grow">
        <h2 class="cut">${run.name || run.id}</h2>
        <p class="muted cut">${run.runner} · ${counted(run.testCount, "test")}${run.rerunOf && " · rerun"}</p>
      </div>
      ${tallies(run)}
      <span class="number">${duration(took)}</span>
      <span class="number" title=${moment(run.startTime)}>${ago(run.startTime)}</span>
    </a>`;
  }
}
