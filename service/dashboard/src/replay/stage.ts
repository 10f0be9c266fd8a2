// Shows a snapshot or a frame, scaled to fit.

import { css, html, LitElement, type PropertyValues, type TemplateResult } from "lit";
import { customElement, property, query, state } from "lit/decorators.js";
import { styleMap } from "lit/directives/style-map.js";
import type { Point } from "#api/locator";
import type { DomSnapshot, ScreenFrame } from "#api/recording";
import { base } from "../styles.ts";
import type { Timed, TraceModel } from "../trace/model.ts";
import { type NativeNode, nativeAt, readNative } from "./native.ts";
import { prepare, show } from "./rebuild.ts";
import { Resources } from "./resources.ts";

const MARGIN = 14;

/** What is at a point of a frame, through shadow roots and inner frames, and where it is. */
function hit(frame: HTMLIFrameElement, x: number, y: number): { element: Element; box: DOMRect } | undefined {
  let element = frame.contentDocument?.elementFromPoint(x, y);
  while (element?.shadowRoot) {
    const inner = element.shadowRoot.elementFromPoint(x, y);
    if (!inner || inner === element) break;
    element = inner;
  }
  if (!element) return undefined;
  const box = element.getBoundingClientRect();
  const [left, top] = [box.x + element.clientLeft, box.y + element.clientTop];
  const inner = element.localName === "iframe" ? hit(element as HTMLIFrameElement, x - left, y - top) : undefined;
  return inner
    ? { ...inner, box: new DOMRect(inner.box.x + left, inner.box.y + top, inner.box.width, inner.box.height) }
    : { element, box };
}

/** Fires `pick` with an element of the replayed page, or a node of a native screen. */
@customElement("tl-stage")
export class Stage extends LitElement {
  static override styles = [
    base,
    css`
      :host { position: relative; display: block; flex: 1; overflow: hidden; }
      .page {
        position: absolute; top: 50%; left: 50%; overflow: hidden; translate: -50% -50%; border-radius: 8px;
        background: #fff; box-shadow: 0 0 0 1px var(--line), 0 6px 28px #0000001f;
      }
      iframe, img, .glass { position: absolute; inset: 0; width: 100%; height: 100%; border: 0; }
      img { object-fit: contain; }
      .glass.picking { cursor: crosshair; }
      .box, .point { position: absolute; pointer-events: none; }
      .box { border: 2px solid #4f5bd5; background: #4f5bd533; }
      .box.target { border-color: #f0468c; background: #f0468c22; }
      .point { width: 18px; height: 18px; margin: -9px; border: 3px solid #fff; border-radius: 50%; background: #f0468c; box-shadow: 0 1px 5px #0007; opacity: .85; }
    `,
  ];

  @property({ attribute: false }) accessor model!: TraceModel;
  /** With none, `frame` shows. */
  @property({ attribute: false }) accessor snapshot: Timed<DomSnapshot> | undefined;
  @property({ attribute: false }) accessor frame: ScreenFrame | undefined;
  @property({ attribute: false }) accessor point: Point | undefined;
  /** Whether the snapshot's target is the selected action's. */
  @property({ type: Boolean }) accessor highlights = true;
  @property({ type: Boolean }) accessor picking = false;
  /** A box to show, as if it were hovered. */
  @property({ attribute: false }) accessor marked: DOMRect | undefined;
  @state() accessor native: NativeNode[] | undefined;
  @state() accessor room = { width: 0, height: 0 };
  @state() accessor hovered: DOMRect | undefined;
  @state() accessor imageUrl = "";
  @query("iframe") accessor iframe!: HTMLIFrameElement;
  #resources: Resources | undefined;
  readonly #observer = new ResizeObserver(() => {
    this.room = { width: this.clientWidth - 2 * MARGIN, height: this.clientHeight - 2 * MARGIN };
  });

  override connectedCallback(): void {
    super.connectedCallback();
    this.#observer.observe(this);
  }

  override disconnectedCallback(): void {
    super.disconnectedCallback();
    this.#observer.disconnect();
    this.#resources?.release();
  }

  override updated(changed: PropertyValues): void {
    if (changed.has("snapshot") || changed.has("highlights")) void this.#replay();
    if (changed.has("frame") || changed.has("snapshot")) void this.#loadFrame();
  }

  /** An older frame that comes late must not replace a newer one, but in playback none is the latest for long. */
  #asked = 0;
  #shown = 0;

  async #loadFrame(): Promise<void> {
    const turn = ++this.#asked;
    const url = await this.model.url(this.snapshot?.documents[0]?.screen ?? this.frame?.image);
    if (turn > this.#shown) [this.#shown, this.imageUrl] = [turn, url];
  }

  async #replay(): Promise<void> {
    const { snapshot } = this;
    const top = snapshot?.documents[0];
    const native = top?.screen && (await readNative(this.model, top));
    if (snapshot !== this.snapshot) return;
    this.native = native;
    if (!snapshot || native) return;
    const resources = new Resources(this.model, snapshot.timeMs);
    const documents = await prepare(snapshot, this.model, resources);
    if (snapshot !== this.snapshot) return resources.release();
    this.#resources?.release();
    this.#resources = resources;
    show(this.iframe, documents, 0, this.highlights);
    // A modal dialog takes the focus, and the shortcuts with it.
    if (this.shadowRoot?.activeElement === this.iframe) this.iframe.blur();
  }

  #hover({ offsetX, offsetY }: MouseEvent): void {
    const at = () => (this.native ? nativeAt(this.native, offsetX, offsetY) : hit(this.iframe, offsetX, offsetY));
    this.hovered = this.picking ? at()?.box : undefined;
  }

  #pick({ offsetX, offsetY }: MouseEvent): void {
    const element =
      this.picking &&
      (this.native ? nativeAt(this.native, offsetX, offsetY) : hit(this.iframe, offsetX, offsetY)?.element);
    if (element) this.dispatchEvent(new CustomEvent("pick", { detail: element }));
  }

  /** The glass keeps all input from the page, and only passes scrolling on. */
  #scroll({ offsetX, offsetY, deltaX, deltaY }: WheelEvent): void {
    const start = hit(this.iframe, offsetX, offsetY)?.element;
    for (let box = start; box; box = box.parentElement ?? (box.getRootNode() as ShadowRoot).host) {
      const before = [box.scrollLeft, box.scrollTop].join();
      box.scrollBy({ left: deltaX, top: deltaY, behavior: "instant" });
      if (before !== [box.scrollLeft, box.scrollTop].join()) break;
    }
    this.hovered = undefined;
  }

  override render(): TemplateResult {
    const top = this.snapshot?.documents[0];
    const { width = 1280, height = 720 } = (top ? top.viewport : this.frame?.size) ?? {};
    const scale = Math.max(0, Math.min(this.room.width / width, this.room.height / height, top ? 1 : 1.5));
    const px = (sizes: Record<string, number>) =>
      Object.fromEntries(Object.entries(sizes).map(([name, size]) => [name, `${size}px`]));
    const outline = (box: DOMRect | undefined, look = "") =>
      box &&
      html`<div class="box ${look}" style=${styleMap(px({ left: box.x, top: box.y, width: box.width, height: box.height }))}></div>`;
    const isPage = top && !top.screen;
    const leave = () => {
      this.hovered = undefined;
    };
    return html`<div class="page" style=${styleMap({ ...px({ width, height }), scale })}>
      <iframe title="The recorded page" sandbox="allow-same-origin" tabindex="-1" ?hidden=${!isPage}
        style=${styleMap({ colorScheme: top?.dark ? "dark" : "light" })}></iframe>
      ${!isPage && this.imageUrl ? html`<img src=${this.imageUrl} alt="The recorded screen">` : ""}
      <div class="glass ${this.picking ? "picking" : ""}" @mousemove=${this.#hover} @mouseleave=${leave} @click=${this.#pick} @wheel=${this.#scroll}></div>
      ${outline(this.native?.find(({ isTarget }) => isTarget && this.highlights)?.box, "target")}
      ${outline((this.picking && this.hovered) || this.marked)}
      ${top && this.point ? html`<div class="point" style=${styleMap(px({ left: this.point.x, top: this.point.y }))}></div>` : ""}
    </div>`;
  }
}
