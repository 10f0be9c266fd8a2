// From a snapshot to the DOM of a frame. Nodes are made one by one, so recorded text is never parsed as markup. The
// frame is sandboxed without scripts, and inherits a policy that allows it no request.

import type { DocumentSnapshot, DomSnapshot, NodeState } from "#api/recording";
import type { TraceModel } from "../trace/model.ts";
import type { Resources } from "./resources.ts";

type FlatNode = [depth: number, text: string] | [depth: number, tag: string, attributes: Record<string, string>];

export interface Prepared {
  snapshot: DocumentSnapshot;
  nodes: FlatNode[];
}

const [HTML, SVG, MATH] = ["1999/xhtml", "2000/svg", "1998/Math/MathML"].map((name) => `http://www.w3.org/${name}`);
/** These act by being there. Each becomes an inert element of no size, so that its siblings keep their places. */
const ACTIVE = /^(script|meta|base|link|object|embed|applet|portal|fencedframe|source|track)$/i;
const DROPPED_ATTRIBUTE = /^(on.*|srcdoc|srcset|ping|autofocus|autoplay|loading|nonce|integrity|crossorigin|is)$/i;
const HIGHLIGHT =
  "outline: 2px solid #f0468c !important; outline-offset: 2px !important; box-shadow: 0 0 0 7px #f0468c38 !important";

const linksToResource = (tag: string, name: string) =>
  /^(src|poster|background)$/.test(name) || (/^(xlink:)?href$/.test(name) && !/^(a|area)$/.test(tag));

async function resolve(nodes: FlatNode[], snapshot: DocumentSnapshot, resources: Resources): Promise<void> {
  const base = snapshot.baseUrl;
  const images = new Map(snapshot.states.map(({ node, imageUrl }) => [node, imageUrl]));
  const work: Promise<unknown>[] = [];
  const later = (holder: object, key: string | number, value: Promise<string>) =>
    work.push(value.then((text) => Object.assign(holder, { [key]: text })));
  let styleDepth = -1;
  for (const [place, node] of nodes.entries()) {
    if (node.length === 2) {
      if (node[0] === styleDepth) later(node, 1, resources.css(node[1], base));
      continue;
    }
    const [depth, tag, attributes] = node;
    styleDepth = tag === "style" ? depth + 1 : -1;
    if (tag === "#sheet") {
      later(attributes, "text", resources.css(attributes.text ?? "", base));
    } else if (tag === "link" && /^\s*stylesheet\s*$/i.test(attributes.rel ?? "") && !("disabled" in attributes)) {
      node[1] = "#link";
      later(attributes, "text", resources.sheet(attributes.href ?? "", base));
    } else {
      if (images.get(place)) attributes.src = images.get(place) ?? "";
      if (attributes.style?.includes("url(")) later(attributes, "style", resources.css(attributes.style, base));
      for (const [name, value] of Object.entries(attributes)) {
        if (linksToResource(tag, name.toLowerCase())) later(attributes, name, resources.url(value, base));
      }
    }
  }
  await Promise.all(work);
}

/** Fetches all that the snapshot needs, so that it can be shown at once. */
export function prepare({ documents }: DomSnapshot, model: TraceModel, resources: Resources): Promise<Prepared[]> {
  return Promise.all(
    documents.map(async (snapshot) => {
      const nodes: FlatNode[] = JSON.parse((await model.text(snapshot.nodes)) || "[]");
      await resolve(nodes, snapshot, resources);
      return { snapshot, nodes };
    }),
  );
}

function makeElement(page: Document, parent: Node, tag: string, attributes: Record<string, string>): Element {
  const outer = (parent as Element).localName === "foreignObject" ? HTML : (parent as Element).namespaceURI;
  const namespace = tag === "svg" ? SVG : tag === "math" ? MATH : (outer ?? HTML);
  if (tag === "#link")
    return Object.assign(page.createElement("style"), { textContent: attributes.text, media: attributes.media ?? "" });
  if (ACTIVE.test(tag) || !/^[a-z][\w.-]*$/i.test(tag)) {
    return page.createElement(ACTIVE.test(tag) ? "template" : "span");
  }
  const element = page.createElementNS(namespace ?? null, tag);
  const isFrame = /^i?frame$/i.test(tag);
  for (const [name, value] of Object.entries(attributes)) {
    const isEmptied = linksToResource(tag, name.toLowerCase()) && (isFrame || !value);
    if (DROPPED_ATTRIBUTE.test(name) || isEmptied || (isFrame && name === "sandbox")) continue;
    try {
      element.setAttribute(name === "xlink:href" ? "href" : name, value);
    } catch {
      // The parser takes names that the DOM refuses.
    }
  }
  return element;
}

/** Gives each node's element by its place. */
function build(page: Document, { snapshot, nodes }: Prepared): (Element | undefined)[] {
  page.open();
  page.write(snapshot.quirks ? "" : "<!doctype html>");
  page.close();
  page.adoptedStyleSheets = [];
  const holder = page.createDocumentFragment();
  const parents: Node[] = [holder];
  const elements: (Element | undefined)[] = [];
  for (const [place, [depth, name, attributes]] of nodes.entries()) {
    const parent = parents[depth];
    parents.length = depth + 1;
    if (!parent) continue;
    if (!attributes) {
      if (depth > 0) parent.appendChild(page.createTextNode(name));
    } else if (name === "#sheet") {
      const sheet = new (page.defaultView as typeof window).CSSStyleSheet();
      sheet.replaceSync(attributes.text ?? "");
      ("adoptedStyleSheets" in parent ? (parent as ShadowRoot) : page).adoptedStyleSheets.push(sheet);
    } else if (name === "#shadow-root") {
      parents.push((parent as Element).attachShadow({ mode: "open" }));
    } else {
      elements[place] = parent.appendChild(makeElement(page, parent, name, attributes));
      parents.push(elements[place]);
    }
  }
  if (holder.firstElementChild) page.documentElement.replaceWith(holder.firstElementChild);
  return elements;
}

function restore(element: Element, state: NodeState, highlights: boolean): void {
  if (state.value !== undefined) (element as HTMLInputElement).value = state.value;
  if (state.checked !== undefined)
    Object.assign(element, { [element.localName === "option" ? "selected" : "checked"]: state.checked });
  if (state.onTop && element.localName === "dialog") {
    element.removeAttribute("open");
    (element as HTMLDialogElement).showModal();
  } else if (state.onTop && element.hasAttribute("popover")) {
    (element as HTMLElement).showPopover();
  }
  if (state.target && highlights) {
    element.setAttribute("style", `${element.getAttribute("style") ?? ""}; ${HIGHLIGHT}`);
    element.setAttribute("data-touchline-target", "");
  }
}

/** Shows the document at `place` in the frame, and its frames' documents in theirs. */
export function show(frame: HTMLIFrameElement, documents: Prepared[], place: number, highlights: boolean): void {
  const [page, prepared] = [frame.contentDocument, documents[place]];
  if (!page || !prepared) return;
  const elements = build(page, prepared);
  const states = prepared.snapshot.states.flatMap((state) => {
    const element = elements[state.node];
    return element?.isConnected ? [{ element, state }] : [];
  });
  for (const { element, state } of states) {
    restore(element, state, highlights);
    if (state.document > place) show(element as HTMLIFrameElement, documents, state.document, highlights);
  }
  // An animation would start over, and a fade-in would show nothing.
  for (const animation of page.getAnimations()) {
    if (animation.effect?.getComputedTiming().endTime === Number.POSITIVE_INFINITY) animation.pause();
    else animation.finish();
  }
  const scroll = () => {
    for (const { element, state } of states) {
      if (state.scroll) element.scrollTo({ left: state.scroll.x, top: state.scroll.y, behavior: "instant" });
    }
  };
  scroll();
  // Images and fonts make the page longer.
  void Promise.allSettled([page.fonts.ready, ...[...page.images].map((image) => image.decode())]).then(scroll);
}
