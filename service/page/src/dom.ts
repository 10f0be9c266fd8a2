// The tree as it is rendered: shadow roots, closed ones too, with their slots filled.

import type { Point } from "./protocol.ts";

const closedRoots = new WeakMap<Element, ShadowRoot>();

export function noteClosedRoot(root: ShadowRoot): void {
  closedRoots.set(root.host, root);
}

/** Prototypes belong to a world, so the page sees none of this, while our libraries see closed roots as open. */
export function openClosedRoots(): void {
  const getter = (prototype: object, name: string) => Object.getOwnPropertyDescriptor(prototype, name)?.get;
  const openRoot = getter(Element.prototype, "shadowRoot");
  Object.defineProperty(Element.prototype, "shadowRoot", {
    get(this: Element) {
      return openRoot?.call(this) ?? closedRoots.get(this) ?? null;
    },
  });
  for (const prototype of [Element.prototype, Text.prototype]) {
    const openSlot = getter(prototype, "assignedSlot");
    Object.defineProperty(prototype, "assignedSlot", {
      get(this: Element | Text) {
        const root = this.parentElement && closedRoots.get(this.parentElement);
        if (!root) return openSlot?.call(this);
        return [...root.querySelectorAll("slot")].find((slot) => slot.assignedNodes().includes(this)) ?? null;
      },
    });
  }
}

/** The parent in the markup, or the host at the top of a shadow root. */
export function containerOf(node: Node): Element | null {
  return node.parentElement ?? (node.parentNode instanceof ShadowRoot ? node.parentNode.host : null);
}

export function parentOf(node: Element | Text): Element | null {
  return node.assignedSlot ?? containerOf(node);
}

export function childrenOf(element: Element): Node[] {
  if (element instanceof HTMLSlotElement) {
    const assigned = element.assignedNodes();
    if (assigned.length > 0) return assigned;
  }
  const children: Node[] = [];
  for (let child = (element.shadowRoot ?? element).firstChild; child; child = child.nextSibling) children.push(child);
  return children;
}

/** The element, then each of its ancestors. */
export function* lineage(element: Element): Generator<Element> {
  for (let at: Element | null = element; at; at = parentOf(at)) yield at;
}

/** All that `contains` it, as it is rendered or in the markup. */
export function ancestorsOf(element: Element): Element[] {
  const all = [...lineage(element)].slice(1);
  for (let at = element.parentElement; at; at = at.parentElement) all.push(at);
  return all;
}

export function closest(element: Element, test: (ancestor: Element) => boolean): Element | undefined {
  for (const ancestor of lineage(element)) if (test(ancestor)) return ancestor;
  return undefined;
}

export function contains(outer: Element, inner: Element): boolean {
  return outer.contains(inner) || closest(inner, (ancestor) => ancestor === outer) !== undefined;
}

/** Every element inside `scope`, with each shadow root's content after its host. */
export function descendants(scope: Element | Document | ShadowRoot, into: Element[] = []): Element[] {
  if (scope instanceof Element && scope.shadowRoot) descendants(scope.shadowRoot, into);
  for (const element of scope.querySelectorAll("*")) {
    into.push(element);
    if (element.shadowRoot) descendants(element.shadowRoot, into);
  }
  return into;
}

export function elementAt({ x, y }: Point): Element | null {
  let hit = document.elementFromPoint(x, y);
  while (hit?.shadowRoot) {
    const root: ShadowRoot = hit.shadowRoot;
    let inner = root.elementFromPoint(x, y);
    // Slotted text counts as a hit on the host, and hides the element that it is drawn in.
    if (inner?.getRootNode() !== root)
      inner = root.elementsFromPoint(x, y).find((under) => under.getRootNode() === root) ?? null;
    if (!inner) break;
    hit = inner;
  }
  return hit;
}

export function focusedElement(): Element | null {
  let focused = document.activeElement;
  while (focused?.shadowRoot?.activeElement) focused = focused.shadowRoot.activeElement;
  return focused;
}

export function isFrame(element: Element): boolean {
  return element instanceof HTMLIFrameElement || element.localName === "frame";
}

export function labelsOf(element: Element): HTMLLabelElement[] {
  return element instanceof HTMLFormElement ? [] : [...((element as HTMLInputElement).labels ?? [])];
}

export function isPassword(element: Element): element is HTMLInputElement {
  return element instanceof HTMLInputElement && element.type === "password";
}
