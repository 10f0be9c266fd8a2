// The page as a flat list of snapshot lines, in reading order.

import { CONTROL_ROLES, isEditingHost, isPassword, nameOf, roleOf } from "./aria.ts";
import { childrenOf, closest, isFrame } from "./dom.ts";
import { controlNode, heldValue, markVague, pointsAtItself, scrolls, shownRole, takesInput } from "./node.ts";
import type { UiNode } from "./protocol.ts";
import { activeModal, isCollapsed, isInFront, isShown, isWithheld, standInFor } from "./reach.ts";
import { noteRoot } from "./roots.ts";
import { holdsNoText, isInline, normalize } from "./text.ts";

const MAX_LINE = 1000;
const GROUP_ROLES = new Set(
  (
    "alert alertdialog banner complementary contentinfo dialog grid heading log main menu menubar navigation " +
    "radiogroup row search status table tablist tabpanel toolbar tooltip tree treegrid"
  ).split(" "),
);
const GROUP_ROLES_IF_NAMED = new Set(["form", "group", "region"]);
const CELL_ROLES = new Set(["cell", "gridcell", "columnheader", "rowheader"]);
const LEAF_TAGS = new Set(["input", "select", "textarea", "iframe", "frame", "canvas", "img", "video", "audio"]);

/** What an element passes on to its children. */
interface Context {
  depth: number;
  cursor: string;
  /** The part of the viewport that children can show in. */
  top: number;
  bottom: number;
  pinned: boolean;
  inFront: boolean;
  /** Text here is already in a control's name, or does not show. */
  mute: boolean;
}

export interface Tree {
  nodes: UiNode[];
  /** What password fields hold, for the service to mask. */
  secrets: string[];
}

export function buildTree(root: Element): Tree {
  return new TreeBuilder().build(root);
}

class TreeBuilder {
  readonly #nodes: UiNode[] = [];
  readonly #secrets: string[] = [];
  readonly #controls = new Map<UiNode, Element>();
  readonly #modal = activeModal();
  readonly #width = innerWidth;
  readonly #height = innerHeight;
  #text = "";
  #textPlace: UiNode["place"];

  build(root: Element): Tree {
    const modal = this.#modal;
    const inFront = !modal || closest(root, (ancestor) => isInFront(ancestor, modal)) !== undefined;
    this.#visit(root, { depth: 0, cursor: "", top: 0, bottom: this.#height, pinned: false, inFront, mute: false });
    this.#flush(0);
    this.#markRepeats();
    return { nodes: this.#nodes, secrets: this.#secrets };
  }

  #visit(element: Element, outer: Context): void {
    if (holdsNoText(element) || isWithheld(element)) return;
    if (element.localName === "br") {
      this.#flush(outer.depth);
      return;
    }
    const style = getComputedStyle(element);
    const { display, position } = style;
    if (display === "none" && !standInFor(element)) return;
    const box = element.getBoundingClientRect();
    const isPage = element === document.body || element === document.documentElement;
    if (!isPage && this.#isOutOfReach(box, style, position) && !standInFor(element)) return;

    const context = { ...outer, cursor: style.cursor };
    if (position === "fixed" || position === "absolute") [context.top, context.bottom] = [0, this.#height];
    context.pinned ||= position === "fixed" || position === "sticky";
    context.inFront ||= !!this.#modal && isInFront(element, this.#modal);
    const onScreen =
      display === "contents" ||
      (box.bottom >= context.top && box.top < context.bottom && box.right >= 0 && box.left < this.#width);
    const place = onScreen ? (context.pinned ? "pinned" : "screen") : undefined;
    // Off screen, it may be waiting to fade in on scrolling.
    if (onScreen && style.opacity === "0" && element.getAnimations().length === 0) {
      if (style.pointerEvents === "none" && !standInFor(element)) return;
      context.mute = true;
    }
    const scrollable = !isPage && scrolls(element, style);
    if (scrollable)
      [context.top, context.bottom] = [Math.max(context.top, box.top), Math.min(context.bottom, box.bottom)];

    const shows = context.inFront && (style.visibility === "visible" || !!standInFor(element));
    const block = !isInline(display);
    const role = roleOf(element);
    if (block && !CELL_ROLES.has(role)) this.#flush(outer.depth);
    else if (display !== "inline" && display !== "contents") this.#text += block && this.#text.trim() ? " | " : " ";

    const inside = (inner: Context) => this.#visitChildren(element, style, inner, shows, place);
    const standsForControl = element instanceof HTMLLabelElement && !!element.control && isShown(element.control);
    if (!shows) inside(context);
    else if (standsForControl) inside({ ...context, mute: context.mute || this.#namesItsControl(element) });
    else if (CONTROL_ROLES.has(role) || isFrame(element) || element.localName === "canvas") {
      this.#control(element, role, context, place, inside);
    } else if (scrollable || pointsAtItself(style, outer.cursor) || takesInput(element)) {
      this.#widget(element, role, context, place, inside, scrollable, pointsAtItself(style, outer.cursor));
    } else this.#content(element, role, context, place, inside);

    if (block && !CELL_ROLES.has(role)) this.#flush(outer.depth);
  }

  #isOutOfReach(box: DOMRect, style: CSSStyleDeclaration, position: string): boolean {
    if (isCollapsed(box, style)) return true;
    // A drawer that waits outside the viewport: no scrolling brings it in.
    const outside = box.right <= 0 || box.left >= this.#width || box.bottom <= 0 || box.top >= this.#height;
    return position === "fixed" && outside && box.width > 0 && box.height > 0;
  }

  #namesItsControl(label: HTMLLabelElement): boolean {
    return !label.control?.matches("[aria-label], [aria-labelledby]");
  }

  #visitChildren(
    element: Element,
    style: CSSStyleDeclaration,
    context: Context,
    shows: boolean,
    place: UiNode["place"],
  ): void {
    if (LEAF_TAGS.has(element.localName) || style.contentVisibility === "hidden") return;
    if (element.shadowRoot) noteRoot(element.shadowRoot);
    const folded = element instanceof HTMLDetailsElement && !element.open;
    for (const child of childrenOf(element)) {
      if (folded && child.nodeName !== "SUMMARY") continue;
      if (child.nodeType === Node.ELEMENT_NODE) {
        this.#visit(child as Element, context);
      } else if (child.nodeType === Node.TEXT_NODE && shows && !context.mute) {
        const { data } = child as Text;
        if (data.trim()) this.#textPlace ??= place;
        if (data.includes("\n") && style.whiteSpaceCollapse !== "collapse") this.#addLines(data, context.depth, place);
        else this.#text += data;
      }
    }
  }

  #addLines(text: string, depth: number, place: UiNode["place"]): void {
    for (const [index, line] of text.split("\n").entries()) {
      if (index > 0) this.#flush(depth);
      this.#text += line;
      this.#textPlace ??= place;
    }
  }

  #control(element: Element, role: string, context: Context, place: UiNode["place"], inside: Inside): void {
    const node = this.#addControl(element, CONTROL_ROLES.has(role) ? role : shownRole(element), context, place);
    if (isPassword(element) && element.value) this.#secrets.push(element.value);
    if (element.childElementCount === 0 && !element.shadowRoot && !element.hasAttribute("aria-label")) return;
    if (isEditingHost(element) && !node.value?.endsWith("…")) return;
    const start = this.#nodes.length;
    inside({ ...context, depth: context.depth + 1 });
    this.#flush(context.depth + 1);
    this.#dropEchoes(start, `${node.name} ${node.value ?? ""}`);
  }

  /** An element with no control role that still scrolls or takes the pointer. */
  #widget(
    element: Element,
    role: string,
    context: Context,
    place: UiNode["place"],
    inside: Inside,
    scrollable: boolean,
    pointedAt: boolean,
  ): void {
    this.#flush(context.depth);
    const start = this.#nodes.length;
    this.#content(element, role, context, place, inside);
    this.#flush(context.depth);
    // A listener around other controls is there to hear their events.
    const delegates = !pointedAt && this.#nodes.slice(start).some((node) => node.id !== undefined);
    if (!scrollable && (context.mute || (delegates && element.getAttribute("draggable") !== "true"))) return;

    const content = this.#nodes.splice(start);
    const [first] = content;
    const isOwnLine = first?.role === role && first.id === undefined && first.depth === context.depth;
    const node = this.#addControl(element, shownRole(element), context, place);
    if (scrollable) node.flags = [...(node.flags ?? []), "scrollable"];
    if (isOwnLine && (content.length > 1 || node.name === first.name)) content.shift();
    else for (const inner of content) inner.depth++;
    for (const inner of content) this.#nodes.push(inner);
    this.#dropEchoes(start + 1, node.name);
  }

  #content(element: Element, role: string, context: Context, place: UiNode["place"], inside: Inside): void {
    const { depth } = context;
    if (role === "img" || role === "progressbar" || role === "meter") {
      const [name, value] = [nameOf(element), heldValue(element)];
      if (context.mute || (role === "img" && !name)) {
        inside(context);
        return;
      }
      this.#flush(depth);
      this.#nodes.push({ depth, role, name, value, place });
      return;
    }
    const isGroup = GROUP_ROLES.has(role) || (GROUP_ROLES_IF_NAMED.has(role) && nameOf(element) !== "");
    if (!isGroup) {
      inside(context);
      return;
    }

    this.#flush(depth);
    const node: UiNode = { depth, role, name: role === "row" ? "" : nameOf(element), place };
    const start = this.#nodes.push(node);
    inside({ ...context, depth: depth + 1 });
    this.#flush(depth + 1);
    const only = this.#nodes.length === start + 1 ? this.#nodes[start] : undefined;
    if (this.#nodes.length === start) {
      this.#nodes.pop();
    } else if (only?.role === "text" && !node.name) {
      node.name = only.name;
      this.#nodes.pop();
    } else this.#dropEchoes(start, node.name);
  }

  #addControl(element: Element, role: string, context: Context, place: UiNode["place"]): UiNode {
    this.#flush(context.depth);
    const node = controlNode(element, role, context.depth);
    node.place = place;
    this.#nodes.push(node);
    this.#controls.set(node, element);
    return node;
  }

  /** Removes the lines from `start` on that only repeat their parent's name. */
  #dropEchoes(start: number, name: string): void {
    const squeeze = (text: string) => text.replaceAll(" ", "");
    const said = squeeze(name);
    const inner = this.#nodes.splice(start);
    const isShort = inner.length <= 12;
    for (const [index, node] of inner.entries()) {
      const isLeaf = (inner[index + 1]?.depth ?? 0) <= node.depth;
      const echoes = node.id === undefined && isLeaf && (isShort || index === 0) && said.includes(squeeze(node.name));
      if (!echoes) this.#nodes.push(node);
    }
  }

  /** Ends the line of text that is being gathered. */
  #flush(depth: number): void {
    let text = this.#text && normalize(this.#text).replace(/^\| ?| ?\|$/g, "");
    const place = this.#textPlace;
    [this.#text, this.#textPlace] = ["", undefined];
    // Separators between links say nothing.
    if (/^[,.;:|·•()[\] ]*$/.test(text)) return;
    while (text) {
      const space = text.lastIndexOf(" ", MAX_LINE);
      const whole = MAX_LINE + Number((text.codePointAt(MAX_LINE - 1) ?? 0) > 0xffff);
      const end = text.length <= MAX_LINE ? text.length : space > MAX_LINE / 2 ? space : whole;
      this.#nodes.push({ depth, role: "text", name: text.slice(0, end), place });
      text = text.slice(end).trimStart();
    }
  }

  #markRepeats(): void {
    const namesakes = Map.groupBy(this.#controls, ([node]) => `${node.role} ${node.name}`);
    for (const group of namesakes.values()) {
      const url = group[0]?.[0].url;
      const sameTarget = !!url && url !== "#" && group.every(([node]) => node.url === url);
      if (group.length > 1 && !sameTarget) for (const [node, element] of group) markVague(node, element);
    }
  }
}

type Inside = (context: Context) => void;
