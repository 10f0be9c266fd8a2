// The page as a flat list of snapshot lines, in reading order.

import { CONTROL_ROLES, isEditingHost, nameOf, roleOf } from "./aria.ts";
import { childrenOf, closest, isPassword } from "./dom.ts";
import { wasGivenListener } from "./listeners.ts";
import {
  controlNode,
  heldValue,
  isListItem,
  isRegion,
  markVague,
  pointsAtItself,
  scrolls,
  shownRole,
  takesInput,
} from "./node.ts";
import { generatedText, MAX_LINE, Prose } from "./prose.ts";
import type { UiNode } from "./protocol.ts";
import { activeModal, boxesOf, isCollapsed, isInFront, isShown, isWithheld, standInFor } from "./reach.ts";
import { noteRoot } from "./roots.ts";
import { LISTENED_EVENTS } from "./signals.ts";
import { holdsNoText, isInline } from "./text.ts";

const MAX_CELLS = 30;
/** Beyond this, links of the same name are told apart by their addresses, which cost nothing to read. */
const MAX_CONTROLS_WITH_CAPTIONS = 1000;
const GROUP_ROLES = new Set(
  (
    "alert alertdialog banner complementary contentinfo dialog grid heading log main menu menubar navigation " +
    "radiogroup row search status table tablist tabpanel toolbar tooltip tree treegrid"
  ).split(" "),
);
const GROUP_ROLES_IF_NAMED = new Set(["form", "group", "region"]);
const CELL_ROLES = new Set(["cell", "gridcell", "columnheader", "rowheader"]);
const PLAIN_TAGS = new Set(["div", "span", "li", "ul", "ol", "p", "code", "em", "strong", "b", "i", "dl", "dt", "dd"]);
/** An element with none of these has its tag's role, is not withheld, and takes input only by a script's listener. */
const TELLING_ATTRIBUTES = ["role", "contenteditable", "inert", "aria-hidden", "draggable", "tabindex"]
  .concat(Object.keys(LISTENED_EVENTS).map((type) => `on${type}`))
  .map((name) => `[${name}]`)
  .join();
/** They take input, and what they show is not in this document. */
const FOREIGN_TAGS = new Set(["iframe", "frame", "canvas"]);
const LEAF_TAGS = new Set(["input", "select", "textarea", "iframe", "frame", "canvas", "img", "video", "audio"]);

/** What an element passes on to its children. */
interface Context {
  depth: number;
  cursor: string;
  /** The part of the viewport that children can show in. */
  top: number;
  bottom: number;
  pinned: boolean;
  place: UiNode["place"];
  /** So far below the viewport that nothing inside needs measuring. */
  isFar: boolean;
  inFront: boolean;
  listens: boolean;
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
  readonly #prose = new Prose();
  #textPlace: UiNode["place"];

  build(root: Element): Tree {
    const modal = this.#modal;
    const inFront = !modal || closest(root, (ancestor) => isInFront(ancestor, modal)) !== undefined;
    const screen = { top: 0, bottom: this.#height, pinned: false, place: "screen", isFar: false } as const;
    this.#visit(root, { ...screen, depth: 0, cursor: "", inFront, listens: false, mute: false });
    this.#flush(0);
    this.#markRepeats();
    return { nodes: this.#nodes, secrets: this.#secrets };
  }

  // This runs for every element of the page, and each read of a style or a box is a call into the browser.
  #visit(element: Element, outer: Context): void {
    const tag = element.localName;
    const isBare = !element.matches(TELLING_ATTRIBUTES);
    if (holdsNoText(tag) || (!isBare && isWithheld(element))) return;
    if (tag === "br") {
      this.#flush(outer.depth);
      return;
    }
    const style = getComputedStyle(element);
    const { display, cursor } = style;
    const hasStandIn = (tag === "input" || tag === "area") && !!standInFor(element);
    if (display === "none" && !hasStandIn) return;
    const clips = display !== "inline" && tag !== "body" && tag !== "html" && style.overflowY !== "visible";
    const context = { ...outer, cursor };
    const scrollable = clips && scrolls(element, style);
    if (!this.#locate(element, style, context, { clips, scrollable }) && !hasStandIn) return;
    const { place } = context;
    context.inFront ||= !!this.#modal && isInFront(element, this.#modal);
    // Off screen, it may be waiting to fade in on scrolling.
    if (place && style.opacity === "0" && element.getAnimations().length === 0) {
      if (style.pointerEvents === "none" && !hasStandIn) return;
      context.mute = true;
    }

    const shows = context.inFront && (hasStandIn || style.visibility === "visible");
    const role = isBare && PLAIN_TAGS.has(tag) ? "" : roleOf(element);
    const isBlock = !isInline(display);
    const isCell = isBlock && CELL_ROLES.has(role);
    const breaks = isBlock && !isCell;
    if (breaks) this.#flush(outer.depth);
    else if (isCell) this.#prose.startCell();
    else if (display !== "inline" && display !== "contents") this.#prose.add(" ");
    const linesBefore = this.#nodes.length;

    const isOpaque = LEAF_TAGS.has(tag) || (isBlock && element.hasAttributes() && style.contentVisibility === "hidden");
    const inside: Inside = (inner) => isOpaque || this.#visitChildren(element, style, inner, shows);
    const listens = (!isBare || wasGivenListener("pointer", element)) && takesInput(element);
    context.listens = listens;
    const pointedAt = pointsAtItself(cursor, outer.cursor);
    const control = tag === "label" ? (element as HTMLLabelElement).control : null;
    if (!shows) {
      inside(context);
    } else if (control && isShown(control)) {
      inside({ ...context, mute: context.mute || !control.matches("[aria-label], [aria-labelledby]") });
    } else if (CONTROL_ROLES.has(role) || FOREIGN_TAGS.has(tag)) {
      this.#control(element, role, context, inside);
    } else if (scrollable || pointedAt || listens || (outer.listens && isListItem(element))) {
      this.#widget(element, role, context, inside, { scrollable, pointedAt });
    } else if (display === "inline") {
      this.#prose.addStyled(element, style, () => this.#content(element, role, context, inside));
    } else {
      this.#content(element, role, context, inside);
    }
    if (isCell && this.#nodes.length === linesBefore) this.#prose.endCell();
    if (breaks) this.#flush(outer.depth);
  }

  /** Writes into `context` where the element is. Returns whether a person can get there. */
  #locate(
    element: Element,
    style: CSSStyleDeclaration,
    context: Context,
    { clips, scrollable }: { clips: boolean; scrollable: boolean },
  ): boolean {
    const { position } = style;
    if (position === "fixed" || position === "absolute") {
      [context.top, context.bottom, context.isFar] = [0, this.#height, false];
    }
    context.pinned ||= position === "fixed" || position === "sticky";
    if (context.isFar && !clips) return true;

    const box = element.getBoundingClientRect();
    const { top, bottom, left, right, width, height } = box;
    if (clips && isCollapsed(box, style)) return false;
    // With no box of its own, it is where its parent is.
    if (width === 0 && height === 0) return true;
    const onScreen = bottom >= context.top && top < context.bottom && right > 0 && left < this.#width;
    context.place = onScreen ? (context.pinned ? "pinned" : "screen") : undefined;
    context.isFar = top > 2 * this.#height;
    if (scrollable) [context.top, context.bottom] = [Math.max(context.top, top), Math.min(context.bottom, bottom)];
    // A drawer that waits outside the viewport: no scrolling brings it in.
    return position !== "fixed" || (onScreen && bottom > 0) || width === 0 || height === 0;
  }

  #visitChildren(element: Element, style: CSSStyleDeclaration, context: Context, shows: boolean): void {
    const { shadowRoot } = element;
    if (shadowRoot) noteRoot(shadowRoot);
    const folded = element instanceof HTMLDetailsElement && !element.open;
    const children = childrenOf(element);
    if (children.length === 0 && shows && !context.mute) this.#addText(generatedText(element), style, context);
    for (const child of children) {
      if (folded && child.nodeName !== "SUMMARY") continue;
      if (child instanceof Element) this.#visit(child, context);
      else if (shows && !context.mute && child instanceof Text) this.#addText(child.data, style, context);
    }
  }

  #addText(text: string, style: CSSStyleDeclaration, { depth, place }: Context): void {
    const isBlank = !text.trim();
    if (isBlank && this.#prose.isEmpty) return;
    const keepsLines = text.includes("\n") && style.whiteSpaceCollapse !== "collapse";
    for (const [index, line] of (keepsLines ? text.split("\n") : [text]).entries()) {
      if (index > 0) this.#flush(depth);
      this.#prose.add(line);
      if (!isBlank) this.#textPlace ??= place;
    }
  }

  #control(element: Element, role: string, context: Context, inside: Inside): void {
    const isEmpty = role === "link" ? !element.firstChild : element.localName === "canvas";
    if (isEmpty && boxesOf(element).length === 0) return;
    const node = this.#addControl(element, CONTROL_ROLES.has(role) ? role : shownRole(element), context);
    if (role === "textbox" && isPassword(element) && element.value) this.#secrets.push(element.value);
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
    inside: Inside,
    { scrollable, pointedAt }: { scrollable: boolean; pointedAt: boolean },
  ): void {
    this.#flush(context.depth);
    const start = this.#nodes.length;
    this.#content(element, role, context, inside);
    this.#flush(context.depth);
    // A listener around other controls is there to hear their events.
    const inner = this.#nodes.slice(start);
    const isControl = (node: UiNode) => node.id !== undefined;
    const delegates = inner.some(isControl) && (!pointedAt || inner.every(isControl));
    if (!scrollable && (context.mute || (delegates && element.getAttribute("draggable") !== "true"))) return;

    const content = this.#nodes.splice(start);
    const [first] = content;
    const isOwnLine = first?.role === role && first.id === undefined && first.depth === context.depth;
    const node = this.#addControl(element, shownRole(element), context);
    if (scrollable) node.flags = [...(node.flags ?? []), "scrollable"];
    if (isOwnLine && (content.length > 1 || node.name === first.name)) content.shift();
    else for (const line of content) line.depth++;
    for (const line of content) this.#nodes.push(line);
    this.#dropEchoes(start + 1, node.name);
  }

  #content(element: Element, role: string, context: Context, inside: Inside): void {
    const { depth, place } = context;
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
    const inner = this.#nodes.slice(start, start + MAX_CELLS + 1);
    const texts = inner.every((each) => each.role === "text") ? inner.map((each) => each.name) : [];
    const fitsOneLine =
      role === "row" ? texts.length <= MAX_CELLS && texts.join().length < MAX_LINE : texts.length === 1;
    if (inner.length === 0) {
      this.#nodes.pop();
    } else if (texts.length > 0 && fitsOneLine && !node.name) {
      node.name = texts.join(" | ");
      this.#nodes.length = start;
    } else this.#dropEchoes(start, node.name);
  }

  #addControl(element: Element, role: string, context: Context): UiNode {
    this.#flush(context.depth);
    const node = controlNode(element, role, context.depth);
    node.place = context.place;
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
    if (this.#prose.isEmpty) return;
    for (const name of this.#prose.takeLines()) this.#nodes.push({ depth, role: "text", name, place: this.#textPlace });
    this.#textPlace = undefined;
  }

  #markRepeats(): void {
    const namesakes = Map.groupBy(this.#controls, ([node]) => `${node.role} ${node.name}`);
    for (const group of namesakes.values()) {
      const url = group[0]?.[0].url;
      const sameTarget = !!url && url !== "#" && group.every(([node]) => node.url === url);
      const [outer, inner] = group.map(([, element]) => element);
      const isOneThing = group.length === 2 && !!inner && outer?.contains(inner);
      if (group.length === 1 || sameTarget || isOneThing) continue;
      for (const [node, element] of group.filter(([{ role }]) => !isRegion(role))) {
        if (this.#controls.size > MAX_CONTROLS_WITH_CAPTIONS && (node.url?.length ?? 0) > 1) node.vague = true;
        else markVague(node, element);
      }
    }
  }
}

type Inside = (context: Context) => unknown;
