// A trace as the dashboard holds it. It grows while the trace is being recorded.

import type { ReactiveController, ReactiveControllerHost } from "lit";
import type { Event } from "#api/events";
import type {
  Action,
  Attachment,
  DomSnapshot,
  Exchange,
  Output,
  ScreenFrame,
  Blob as Stored,
  Trace,
  TraceEvent,
} from "#api/recording";
import type { Session } from "#api/session";
import { joined, messageOf, traces } from "../api.ts";
import { millis } from "../format.ts";

export type Timed<T> = T & { timeMs: number; sessionId: string };

const MAX_CACHED_BLOBS = 600;

/** The place of the last item that is no later than `timeMs`, or -1. */
export function placeAt(items: { timeMs: number }[], timeMs: number): number {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((items[middle]?.timeMs ?? 0) <= timeMs) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

const byTime = <T extends { timeMs: number }>(items: Iterable<T>): T[] =>
  [...items].sort((a, b) => a.timeMs - b.timeMs);

export class TraceModel implements ReactiveController {
  summary: Trace | undefined;
  error = "";
  /** All that will ever be recorded has been read. */
  isComplete = false;
  /** Rises with each change, for the components that are handed the model. */
  revision = 0;
  endMs = 0;
  actions: Timed<Action>[] = [];
  exchanges: Timed<Exchange>[] = [];
  readonly frames: Timed<ScreenFrame>[] = [];
  readonly events: Timed<Event>[] = [];
  readonly output: Timed<Output>[] = [];
  readonly attachments: Timed<Attachment>[] = [];
  readonly sessions: Session[] = [];
  readonly sources = new Map<string, Stored | undefined>();

  readonly #actions = new Map<number, Timed<Action>>();
  readonly #exchanges = new Map<string, Timed<Exchange>>();
  readonly #snapshots = new Map<string, Timed<DomSnapshot>>();
  /** The responses that have bodies, by their URLs. */
  readonly #resources = new Map<string, Timed<Exchange>[]>();
  readonly #blobs = new Map<string, Promise<{ content: Blob; url: string }>>();
  readonly #abort = new AbortController();

  constructor(
    private readonly host: ReactiveControllerHost,
    readonly id: string,
  ) {
    host.addController(this);
    void this.#read();
  }

  hostDisconnected(): void {
    this.#abort.abort();
    for (const hash of this.#blobs.keys()) this.#forget(hash);
  }

  get hasSnapshots(): boolean {
    return this.#snapshots.size > 0;
  }

  async refreshSummary(): Promise<void> {
    this.summary = (await traces.getTrace({ traceId: this.id }, this.#abort)).trace;
    this.endMs = Math.max(this.endMs, millis(this.summary?.duration));
    this.#changed();
  }

  async #read(): Promise<void> {
    try {
      await this.refreshSummary();
      for await (const { events } of traces.readTrace({ traceId: this.id, follow: true }, this.#abort)) {
        for (const event of events) this.#add(event);
        [this.actions, this.exchanges] = [byTime(this.#actions.values()), byTime(this.#exchanges.values())];
        this.#changed();
      }
      await this.refreshSummary();
    } catch (error) {
      this.error = this.#abort.signal.aborted ? "" : messageOf(error);
    }
    this.isComplete = true;
    this.#changed();
  }

  #changed(): void {
    this.revision++;
    this.host.requestUpdate();
  }

  #add({ timeMs, sessionId, kind }: TraceEvent): void {
    const timed = <T extends object>(item: T): Timed<T> => Object.assign(item, { timeMs, sessionId });
    this.endMs = Math.max(this.endMs, timeMs + (kind.case === "action" ? kind.value.durationMs : 0));
    if (kind.case === "action") this.#actions.set(kind.value.id, timed(kind.value));
    else if (kind.case === "snapshot")
      this.#snapshots.set(`${kind.value.actionId} ${kind.value.after}`, timed(kind.value));
    else if (kind.case === "frame") this.frames.push(timed(kind.value));
    else if (kind.case === "event") this.events.push(timed(kind.value));
    else if (kind.case === "output") this.output.push(timed(kind.value));
    else if (kind.case === "attachment") this.attachments.push(timed(kind.value));
    else if (kind.case === "session") this.sessions.push(kind.value);
    else if (kind.case === "source") this.sources.set(kind.value.file, kind.value.text);
    else if (kind.case === "exchange") {
      const [exchange, url] = [timed(kind.value), kind.value.request?.url ?? ""];
      this.#exchanges.set(`${sessionId} ${exchange.request?.id}`, exchange);
      if (exchange.responseBody) this.#resources.set(url, [...(this.#resources.get(url) ?? []).slice(-9), exchange]);
    }
  }

  action(id: number): Timed<Action> | undefined {
    return this.#actions.get(id);
  }

  /** An action that sends no input has no snapshot from before it, and what the one before it left stands in. */
  snapshot(action: Timed<Action>, after: boolean): Timed<DomSnapshot> | undefined {
    const own = this.#snapshots.get(`${action.id} ${after}`);
    if (own || after) return own ?? this.snapshot(action, false);
    for (let place = this.actions.lastIndexOf(action) - 1; place >= 0; place--) {
      const earlier = this.#snapshots.get(`${this.actions[place]?.id} true`);
      // A runner's step has no session.
      if (earlier && earlier.sessionId === (action.sessionId || earlier.sessionId)) return earlier;
    }
    return undefined;
  }

  frameAt(timeMs: number): Timed<ScreenFrame> | undefined {
    return this.frames[Math.max(0, placeAt(this.frames, timeMs))];
  }

  /** From an action's start to that of the next: the time in which what happens is its doing. */
  span(action: Timed<Action> | undefined): [from: number, to: number] {
    if (!action) return [0, 0];
    return [action.timeMs, this.actions[placeAt(this.actions, action.timeMs) + 1]?.timeMs ?? Number.POSITIVE_INFINITY];
  }

  /** What a URL gave at that time. */
  resource(url: string, timeMs: number): Stored | undefined {
    const responses = this.#resources.get(url);
    return (responses?.findLast((response) => response.timeMs <= timeMs) ?? responses?.[0])?.responseBody;
  }

  /** Its URL holds until many other blobs have been asked for. */
  blob({ hash, mimeType }: Stored): Promise<{ content: Blob; url: string }> {
    const read = async () => {
      // Opened as a document, an SVG would run its scripts on this origin, but for the policy that it inherits.
      const type = /^(image|font)\//.test(mimeType) ? mimeType : "";
      const content = await joined(traces.readBlob({ traceId: this.id, hash }), type);
      return { content, url: URL.createObjectURL(content) };
    };
    const blob = this.#blobs.get(hash) ?? read();
    this.#blobs.delete(hash);
    this.#blobs.set(hash, blob);
    const [oldest] = this.#blobs.keys();
    if (oldest && this.#blobs.size > MAX_CACHED_BLOBS) this.#forget(oldest);
    return blob;
  }

  /** Empty when the blob cannot be read. */
  url(blob: Stored | undefined): Promise<string> {
    return blob
      ? this.blob(blob).then(
          ({ url }) => url,
          () => "",
        )
      : Promise.resolve("");
  }

  text(blob: Stored | undefined): Promise<string> {
    return blob
      ? this.blob(blob).then(
          ({ content }) => content.text(),
          () => "",
        )
      : Promise.resolve("");
  }

  #forget(hash: string): void {
    this.#blobs.get(hash)?.then(
      ({ url }) => URL.revokeObjectURL(url),
      () => {},
    );
    this.#blobs.delete(hash);
  }
}
