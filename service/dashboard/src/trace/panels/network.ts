// The requests, and the headers and bodies of the one that is chosen.

import { html, type TemplateResult } from "lit";
import { X } from "lucide";
import type { Exchange } from "#api/recording";
import { duration, mentions, size } from "../../format.ts";
import { empty, facts, iconButton } from "../../parts.ts";
import type { Timed } from "../model.ts";
import { content, duringStep, type Panel, type View } from "./panel.ts";

const statusOf = ({ request }: Exchange): string => String(request?.status || (request?.finished ? "failed" : "open"));
const hasFailed = ({ request }: Exchange): boolean =>
  (request?.status ?? 0) >= 400 || !/^(net::ERR_ABORTED)?$/.test(request?.failure ?? "");

export const requestsOf = ({ model, search, remember }: View): Timed<Exchange>[] =>
  remember(requestsOf, () =>
    model.exchanges.filter(
      (each) => !each.inherited && mentions(search, each.request?.method, each.request?.url, statusOf(each)),
    ),
  );

function details({ model, choose }: View, exchange: Exchange): TemplateResult {
  const { request, requestHeaders, requestBody, responseHeaders, responseBody } = exchange;
  const part = (title: string, body: unknown) => (body ? html`<h3>${title}</h3>${body}` : "");
  const headers = (all: Record<string, string>) => Object.keys(all).length > 0 && facts(Object.entries(all));
  return html`<section class="side" aria-label="Request"><div class="padded stack">
    <div class="row"><pre class="grow">${request?.method} ${request?.url} → ${statusOf(exchange)} ${request?.failure}</pre>${iconButton("Close", X, () => choose(undefined))}</div>
    ${part("Response body", responseBody && content(model, responseBody))}
    ${part("Request body", requestBody && content(model, requestBody))}
    ${part("Response headers", headers(responseHeaders))}
    ${part("Request headers", headers(requestHeaders))}
  </div></section>`;
}

export const networkPanel: Panel = (view) => {
  const requests = requestsOf(view);
  const chosen = requests.find((exchange) => exchange === view.chosen);
  const row = (exchange: Timed<Exchange>) => {
    const { timeMs, request, responseBody } = exchange;
    const more = html`<span class="cell muted cut">${request?.resourceType}</span>
      <span class="cell number">${responseBody && size(responseBody.size)}</span>
      <span class="cell number">${request?.finished ? duration(request.durationMs) : ""}</span>`;
    return html`<button class="line ${duringStep(view, timeMs)}" aria-pressed=${exchange === chosen} @click=${() => view.choose(exchange)}>
      <span class="number">${duration(timeMs)}</span>
      <span class="chip ${hasFailed(exchange) ? "failed" : "muted"}">${statusOf(exchange)}</span>
      <code class="grow cut">${request?.method} ${request?.url}</code>${chosen ? "" : more}
    </button>`;
  };
  if (requests.length === 0) return empty("No requests");
  return html`<lit-virtualizer scroller .items=${requests} .renderItem=${row}></lit-virtualizer>${chosen && details(view, chosen)}`;
};
