// The service's open sessions, with their screens.

import { css, html, LitElement, type TemplateResult } from "lit";
import { customElement } from "lit/decorators.js";
import { repeat } from "lit/directives/repeat.js";
import { Film, Power } from "lucide";
import { type Trace, Verdict } from "#api/recording";
import { type Session, TraceLevel } from "#api/session";
import { attempt, paged, sessions, traces } from "../api.ts";
import { ago } from "../format.ts";
import { empty, icon, problem } from "../parts.ts";
import { Poll } from "../poll.ts";
import { link } from "../route.ts";
import { listStyles } from "./list-page.ts";
import { traceRow } from "./traces.ts";

@customElement("tl-sessions")
export class Sessions extends LitElement {
  static override styles = [
    listStyles,
    css`
      .screens { display: grid; grid-template-columns: repeat(auto-fill, minmax(420px, 1fr)); gap: 16px; }
      .screen { display: block; width: 100%; aspect-ratio: 16 / 9; object-fit: contain; background: var(--raised); }
      footer { padding: 12px 14px; border-top: 1px solid var(--line); }
    `,
  ];

  readonly #open = new Poll(this, () => paged(sessions.listSessions, (page) => page.sessions));
  readonly #recording = new Poll(this, () => traces.listTraces({ contains: "running" }));
  /** The object URL of each session's latest frame. */
  readonly #screens = new Map<string, string>();
  #watch = { ids: "", abort: new AbortController() };

  override disconnectedCallback(): void {
    super.disconnectedCallback();
    void this.#watchScreens([]);
  }

  override updated(): void {
    const ids = this.#open.value?.map(({ id }) => id) ?? [];
    if (ids.join() !== this.#watch.ids) void this.#watchScreens(ids);
  }

  /** One stream for all, since a browser opens only six connections to a host. */
  async #watchScreens(sessionIds: string[]): Promise<void> {
    this.#watch.abort.abort();
    const watch = { ids: sessionIds.join(), abort: new AbortController() };
    this.#watch = watch;
    for (const id of this.#screens.keys()) if (!sessionIds.includes(id)) this.#show(id, undefined);
    if (sessionIds.length === 0) return;
    try {
      for await (const { sessionId, image } of sessions.watchScreens({ sessionIds }, watch.abort)) {
        this.#show(sessionId, new Blob([image as Uint8Array<ArrayBuffer>], { type: "image/jpeg" }));
      }
    } catch {
      // The next list starts it again.
      watch.ids = "";
    }
  }

  #show(sessionId: string, frame: Blob | undefined): void {
    URL.revokeObjectURL(this.#screens.get(sessionId) ?? "");
    if (frame) this.#screens.set(sessionId, URL.createObjectURL(frame));
    else this.#screens.delete(sessionId);
    this.requestUpdate();
  }

  #card({ id: sessionId, url, deviceId, platform, createTime, trace }: Session): TemplateResult {
    const openTrace = async () => {
      const found = await attempt(traces.getTrace({ sessionId }));
      if (found) location.hash = link(`traces/${found.trace?.id}`);
    };
    const end = () => attempt(sessions.closeSession({ sessionId })).then(() => this.#open.refresh());
    const screen = this.#screens.get(sessionId);
    return html`<article class="card" aria-label=${`Session ${sessionId}`}>
      ${screen ? html`<img class="screen" src=${screen} alt="Its screen">` : html`<div class="screen"></div>`}
      <footer class="row">
        <div class="grow"><h2 class="cut">${url || deviceId || sessionId}</h2><p class="muted cut">${platform} · opened ${ago(createTime)}</p></div>
        <button ?disabled=${trace === TraceLevel.OFF} @click=${openTrace}>${icon(Film)}Trace</button>
        <button @click=${end}><span class="failed row">${icon(Power)}</span>End session</button>
      </footer>
    </article>`;
  }

  override render(): TemplateResult {
    const open = this.#open.value;
    const isElsewhere = ({ verdict, sessionIds }: Trace) =>
      verdict === Verdict.RUNNING && !open?.some(({ id }) => sessionIds.includes(id));
    const others = this.#recording.value?.traces.filter(isElsewhere) ?? [];
    const none = empty("No session is open", "Tests, scripts and agents show here while they run.");
    return html`<div class="page stack">
      <h1>Live sessions</h1>
      ${problem(this.#open.error)}
      ${open?.length === 0 && others.length === 0 ? html`<div class="card">${none}</div>` : ""}
      <div class="screens">${repeat(
        open ?? [],
        ({ id }) => id,
        (session) => this.#card(session),
      )}</div>
      ${
        others.length > 0
          ? html`<h3>In private services</h3>
              <div class="card">${others.map((trace) => traceRow(trace, link(`traces/${trace.id}`)))}</div>`
          : ""
      }
    </div>`;
  }
}
