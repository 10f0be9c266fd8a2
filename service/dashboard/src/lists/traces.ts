// All traces, of tests and of sessions outside them.

import { html, type TemplateResult } from "lit";
import { customElement } from "lit/decorators.js";
import { Pin } from "lucide";
import type { Trace } from "#api/recording";
import { paged, traces } from "../api.ts";
import { ago, counted, duration, millis, moment, size } from "../format.ts";
import { icon, verdictMark } from "../parts.ts";
import { link, param, setParams } from "../route.ts";
import { ListPage } from "./list-page.ts";

export function traceRow(trace: Trace, href: string): TemplateResult {
  const about = [
    trace.attempt?.test?.suites.join(" › "),
    trace.platforms.join(", "),
    counted(trace.actionCount, "action"),
  ];
  return html`<a class="item" href=${href}>
    ${verdictMark(trace.verdict)}
    <div class="grow">
      <h2 class="cut">${trace.name || trace.id}</h2>
      <p class="muted cut">${[...about, size(trace.size)].filter(Boolean).join(" · ")}</p>
    </div>
    ${trace.pinned ? html`<span class="chip running">pinned</span>` : ""}
    <span class="number">${duration(millis(trace.duration))}</span>
    <span class="number" title=${moment(trace.startTime)}>${ago(trace.startTime)}</span>
  </a>`;
}

@customElement("tl-traces")
export class Traces extends ListPage<Trace> {
  protected readonly heading = "Traces";
  protected readonly advice =
    html`Every session leaves one. To open a zip, run <code>touchline trace show trace.zip</code>.`;

  protected list(contains: string, limit: number): Promise<Trace[]> {
    const pinnedOnly = !!param("pinned");
    return paged(
      (paging) => traces.listTraces({ ...paging, contains, pinnedOnly }),
      (page) => page.traces,
      limit,
    );
  }

  protected override filters(): TemplateResult {
    const toggle = () => setParams({ pinned: param("pinned") ? undefined : 1 });
    return html`<button aria-pressed=${!!param("pinned")} @click=${toggle}>${icon(Pin)}Pinned</button>`;
  }

  protected row(trace: Trace): TemplateResult {
    return traceRow(trace, link(`traces/${trace.id}`));
  }
}
