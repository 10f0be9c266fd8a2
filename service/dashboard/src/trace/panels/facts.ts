// The panels that are plain lists of facts.

import { html } from "lit";
import { until } from "lit/directives/until.js";
import { Download } from "lucide";
import { type Attachment, Verdict } from "#api/recording";
import { TraceLevel } from "#api/session";
import { TraceFormat } from "#api/trace";
import { attempt, download, joined, messageOf, traces } from "../../api.ts";
import { duration, fileName, moment, prettyJson, size } from "../../format.ts";
import { empty, facts, iconButton, verdictWord } from "../../parts.ts";
import { content, type Panel, type View } from "./panel.ts";
import { listing } from "./source.ts";

const MAX_ERRORS = 200;

const code = (text: string | undefined) => text && html`<pre>${text}</pre>`;
/** Most responses have nothing to say. */
const jsonOrNothing = (json: string) => !/^(\{("outcome":\{\})?\})?$/.test(json) && code(prettyJson(json));

export const stepPanel: Panel = (view) => {
  const { action, model } = view;
  if (!action) return empty("No step");
  const [site] = action.stack;
  const log = action.log.map(
    ({ timeMs, text }) => html`<p><span class="number">${duration(timeMs)}</span> ${text}</p>`,
  );
  const [request, response] = [action.requestJson, action.responseJson].map(jsonOrNothing);
  const source = site && model.sources.get(site.file);
  // The test failed on something of its own, or was cut short.
  const isUnexplained =
    action === model.actions.at(-1) && /^(SESSION_GONE|CANCELLED|)$/.test(action.failure?.reason ?? "");
  const testsError = isUnexplained && model.summary?.verdict === Verdict.FAILED && model.summary.attempt?.error;
  return html`<div class="half"><div class="padded stack">
    ${testsError ? html`<h3>The test then failed</h3><pre class="fault">${testsError}</pre>` : ""}
    ${action.failure && html`<pre class="fault">${action.failure.reason}: ${action.failure.message}</pre>`}
    ${facts([
      ["Action", html`${action.title} ${action.detail}`],
      ["Target", code(action.target)],
      ["Time", `${action.finished ? duration(action.durationMs) : "unfinished"}, from ${duration(action.timeMs)}`],
      ["Called at", site && code(`${fileName(site.file)}:${site.line}`)],
      ["Waited for", log.length > 0 && log],
      ["Result", response],
      ["Request", request && html`<details><summary class="muted">As it was sent</summary>${request}</details>`],
    ])}
  </div></div>
  ${source && listing(model, source, site.line)}`;
};

interface Fault {
  title: string;
  text: string;
  actionId?: number;
}

export const errorsOf = ({ model, remember }: View): Fault[] =>
  remember(errorsOf, () => {
    const tried = model.summary?.attempt;
    return [
      ...(tried?.error && tried.verdict !== Verdict.SKIPPED ? [{ title: "The test", text: tried.error }] : []),
      ...model.actions.flatMap(({ id, title, target, failure }) =>
        failure ? [{ title: `${title} ${target}`, text: `${failure.reason}: ${failure.message}`, actionId: id }] : [],
      ),
      ...model.events.flatMap(({ kind }) =>
        kind.case === "console" && kind.value.uncaught ? [{ title: "The page", text: kind.value.text }] : [],
      ),
    ];
  });

export const errorsPanel: Panel = (view) => {
  const errors = errorsOf(view);
  const error = ({ title, text, actionId }: Fault) =>
    html`<div class="row"><h2 class="cut">${title}</h2>${actionId && html`<button @click=${() => view.select(actionId)}>Go to step</button>`}</div>
      <pre class="fault">${text}</pre>`;
  const more = errors.length > MAX_ERRORS ? html`<p class="muted">and ${errors.length - MAX_ERRORS} more</p>` : "";
  return errors.length > 0
    ? html`<div class="padded stack">${errors.slice(0, MAX_ERRORS).map(error)}${more}</div>`
    : empty("No errors");
};

export const attachmentsPanel: Panel = ({ model }) => {
  const attachment = ({ name, body }: Attachment) => {
    const save = () => body && attempt(model.blob(body).then((blob) => download(blob.content, name)));
    return html`<div class="row"><h2 class="cut">${name}</h2><span class="number">${size(body?.size ?? 0)}</span>${iconButton(`Download ${name}`, Download, save)}</div>
      ${body && content(model, body)}`;
  };
  const advice = html`Screenshots show here, and whatever is given to <code>attach</code>.`;
  return model.attachments.length > 0
    ? html`<div class="padded stack">${model.attachments.map(attachment)}</div>`
    : empty("No attachments", advice);
};

export const transcriptPanel: Panel = ({ model, remember }) => {
  const read = async () =>
    (await joined(traces.exportTrace({ traceId: model.id, format: TraceFormat.MARKDOWN }))).text();
  return html`<pre class="padded">${until(remember(transcriptPanel, () => read().catch(messageOf)))}</pre>`;
};

export const metadataPanel: Panel = ({ model: { summary, sessions, events, endMs, id } }) => {
  const loads = events.flatMap(({ kind }) => (kind.case === "pageLoaded" ? [kind.value] : [])).slice(0, 100);
  const timings = loads.map(
    (load) =>
      html`<p>${load.url}<br><span class="muted">committed in ${duration(load.commitMs)}, parsed in ${duration(load.domContentLoadedMs)}, loaded in ${duration(load.loadMs)}</span></p>`,
  );
  return html`<div class="padded columns">
    ${facts([
      ["Trace", code(id)],
      ["Outcome", summary && verdictWord(summary.verdict)],
      ["Started", moment(summary?.startTime)],
      ["Took", duration(endMs)],
      ["Size", summary && size(summary.size)],
      ["Test", code(summary?.attempt?.test?.id)],
      ["Retry", summary?.attempt?.number],
    ])}
    ${facts([
      ...sessions.map(({ id, platform, backend, trace }): [string, unknown] => [
        "Session",
        html`${platform}, ${backend}, recording ${trace === TraceLevel.FULL ? "everything" : "actions"}${code(id)}`,
      ]),
      ["Page loads", timings.length > 0 && timings],
    ])}
  </div>`;
};
