// The trace along its time: frames, a mark for each action, and the playhead.

import { css, html, LitElement, type PropertyValues, type TemplateResult } from "lit";
import { customElement, property, query, state } from "lit/decorators.js";
import { guard } from "lit/directives/guard.js";
import { until } from "lit/directives/until.js";
import { Pause, Play } from "lucide";
import { duration } from "../format.ts";
import { iconButton } from "../parts.ts";
import { base } from "../styles.ts";
import type { TraceModel } from "./model.ts";

const THUMBNAIL_WIDTH = 84;

/** Fires `seek` with a time, and `play` to start or pause. */
@customElement("tl-filmstrip")
export class Filmstrip extends LitElement {
  static override styles = [
    base,
    css`
      :host { display: flex; align-items: center; gap: 8px; padding: 8px 12px; border-bottom: 1px solid var(--line); background: var(--surface); }
      .track { position: relative; cursor: pointer; touch-action: none; user-select: none; }
      .frames { display: flex; gap: 2px; overflow: hidden; border-radius: 6px; }
      .frames img { flex: 1; min-width: 0; height: 46px; object-fit: cover; object-position: top; border: 1px solid var(--line); pointer-events: none; }
      .frames .tall { object-fit: contain; background: var(--raised); }
      canvas { display: block; width: 100%; height: 5px; margin: 4px 0; border-radius: 3px; background: var(--raised); }
      .head { position: absolute; inset-block: -3px 0; width: 2px; margin-left: -1px; border-radius: 1px; background: var(--accent); }
      .number { min-width: 96px; text-align: right; }
    `,
  ];

  @property({ attribute: false }) accessor model!: TraceModel;
  @property({ type: Number }) accessor revision = 0;
  @property({ type: Number }) accessor timeMs = 0;
  @property({ type: Boolean }) accessor playing = false;
  @state() accessor width = 0;
  @query(".track") accessor track!: HTMLElement;
  @query("canvas") accessor marks!: HTMLCanvasElement;

  override firstUpdated(): void {
    new ResizeObserver(() => {
      this.width = this.track.clientWidth;
    }).observe(this.track);
  }

  override updated(changed: PropertyValues): void {
    const pen = changed.has("revision") || changed.has("width") ? this.marks.getContext("2d") : null;
    if (!pen) return;
    [this.marks.width, this.marks.height] = [this.width, 1];
    const scale = this.width / (this.model.endMs || 1);
    // Failures last, so that a crowd of other marks cannot hide one.
    for (const [colour, failed] of [
      ["#8b95f0", false],
      ["#e5484d", true],
    ] as const) {
      pen.fillStyle = colour;
      for (const { timeMs, durationMs, failure } of this.model.actions) {
        if (!!failure === failed) pen.fillRect(timeMs * scale, 0, Math.max(2, durationMs * scale - 1), 1);
      }
    }
  }

  #seek(timeMs: number): void {
    this.dispatchEvent(new CustomEvent("seek", { detail: Math.min(Math.max(timeMs, 0), this.model.endMs) }));
  }

  #drag(event: PointerEvent): void {
    if (event.type === "pointerdown") this.track.setPointerCapture(event.pointerId);
    if (event.buttons === 1)
      this.#seek(((event.clientX - this.track.getBoundingClientRect().x) / this.width) * this.model.endMs);
  }

  #nudge({ key }: KeyboardEvent): void {
    if (key === "ArrowLeft" || key === "ArrowRight")
      this.#seek(this.timeMs + ((key === "ArrowLeft" ? -1 : 1) * this.model.endMs) / 50);
  }

  #thumbnails(): unknown {
    const count = this.model.frames.length > 0 ? Math.round(this.width / THUMBNAIL_WIDTH) : 0;
    return Array.from({ length: count }, (_, place) => {
      const frame = this.model.frameAt(((place + 1) / count) * this.model.endMs);
      const isTall = (frame?.size?.height ?? 0) > (frame?.size?.width ?? 0);
      return html`<img alt="" class=${isTall ? "tall" : ""} src=${guard([frame], () => until(this.model.url(frame?.image)))}>`;
    });
  }

  override render(): TemplateResult {
    const { endMs } = this.model;
    return html`
      ${iconButton(this.playing ? "Pause" : "Play", this.playing ? Pause : Play, () => this.dispatchEvent(new Event("play")))}
      <div class="track grow" role="slider" tabindex="0" aria-label="Time" aria-valuemin="0" aria-valuemax=${Math.round(endMs)}
        aria-valuenow=${Math.round(this.timeMs)} @pointerdown=${this.#drag} @pointermove=${this.#drag} @keydown=${this.#nudge}>
        <div class="frames">${this.#thumbnails()}</div>
        <canvas></canvas>
        <div class="head" style="left: ${Math.min(100, (this.timeMs / (endMs || 1)) * 100)}%"></div>
      </div>
      <span class="number">${duration(this.timeMs)} / ${duration(endMs)}</span>`;
  }
}
