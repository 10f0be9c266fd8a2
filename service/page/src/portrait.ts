// The document as a trace keeps it. The messages DocumentSnapshot and NodeState describe the format.

import { isPassword } from "./dom.ts";
import { mutations } from "./mutations.ts";
import type { Point } from "./protocol.ts";
import { knownRoots, noteRoot } from "./roots.ts";

type FlatNode = [depth: number, text: string] | [depth: number, tag: string, attributes: Record<string, string>];

interface NodeState {
  node: number;
  value?: string;
  checked?: boolean;
  scroll?: Point;
  target?: true;
  imageUrl?: string;
  onTop?: true;
}

const MASK = "•••";
const LEFT_OUT = new Set(["script", "noscript", "base", "meta"]);

/** The latest walk. Most actions change a field or nothing, and then the markup is not walked or sent again. */
let last = { revision: 0, print: "", places: new Map<Element, number>() };

/** The page is blocked meanwhile, and the test with it. */
const MAX_TIME_MS = 500;
const ELEMENTS_PER_CHECK = 4096;
let deadline = 0;
/** A document with this many elements has taken too long. */
let hopelessSize = Number.POSITIVE_INFINITY;

function checkTime(elementsDone: number): void {
  if (elementsDone % ELEMENTS_PER_CHECK > 0 || performance.now() < deadline) return;
  hopelessSize = Math.max(ELEMENTS_PER_CHECK, document.all.length * 0.9);
  throw new Error("the document is too large for a snapshot");
}

function rulesOf(sheet: CSSStyleSheet | null): CSSRuleList | [] {
  try {
    return sheet?.cssRules ?? [];
  } catch {
    // It is another origin's.
    return [];
  }
}

const cssOf = (sheet: CSSStyleSheet | null) => [...rulesOf(sheet)].map((rule) => rule.cssText).join("\n");

const writtenRules = new WeakMap<CSSStyleSheet, number>();

/** Whether its text is no longer all of it. Otherwise the text is better, as rules lose shorthands with variables. */
function hasScriptedRules({ sheet, textContent }: HTMLStyleElement): boolean {
  if (!sheet) return false;
  if (!writtenRules.has(sheet)) {
    const parsed = new CSSStyleSheet();
    parsed.replaceSync(textContent.replace(/@import\b/g, "@x"));
    writtenRules.set(sheet, parsed.cssRules.length);
  }
  return [...rulesOf(sheet)].filter((rule) => !(rule instanceof CSSImportRule)).length !== writtenRules.get(sheet);
}

/** Differs once the markup or a style sheet may have changed. */
function print(secretFields: number): string {
  const sheets = [document, ...knownRoots()].flatMap((root) => [...root.styleSheets, ...root.adoptedStyleSheets]);
  return [mutations.batches, secretFields, ...sheets.map((sheet) => rulesOf(sheet).length)].join();
}

function attributesOf(element: Element, isSecret: boolean): Record<string, string> {
  const attributes: Record<string, string> = Object.create(null);
  // Hidden fields carry tokens, and frameworks copy what is typed into the attribute.
  const hidesValue = isSecret || (element instanceof HTMLInputElement && /^(hidden|password)$/.test(element.type));
  for (const { name, value } of element.attributes) {
    if (!(name.startsWith("on") || name === "srcdoc" || (name === "value" && hidesValue))) attributes[name] = value;
  }
  return attributes;
}

function walk(secret: Set<Element>): [FlatNode[], Map<Element, number>] {
  const nodes: FlatNode[] = [];
  const places = new Map<Element, number>();
  const addSheets = (root: DocumentOrShadowRoot, depth: number) => {
    for (const sheet of root.adoptedStyleSheets) nodes.push([depth, "#sheet", { text: cssOf(sheet) }]);
  };
  const addChildren = (parent: Node, depth: number) => {
    for (let child = parent.firstChild; child; child = child.nextSibling) {
      if (child instanceof Text) nodes.push([depth, child.data]);
      else if (child instanceof Element && !LEFT_OUT.has(child.localName)) add(child, depth);
    }
  };
  const add = (element: Element, depth: number) => {
    checkTime(places.set(element, nodes.length).size);
    nodes.push([depth, element.localName, attributesOf(element, secret.has(element))]);
    const root = element.shadowRoot;
    if (root) {
      noteRoot(root);
      nodes.push([depth + 1, "#shadow-root", {}]);
      addChildren(root, depth + 2);
      addSheets(root, depth + 2);
    }
    if (secret.has(element)) {
      if (element.firstChild) nodes.push([depth + 1, MASK]);
    } else if (element instanceof HTMLStyleElement && hasScriptedRules(element)) {
      nodes.push([depth + 1, cssOf(element.sheet)]);
    } else {
      addChildren(element, depth + 1);
    }
  };
  addChildren(document, 0);
  addSheets(document, 1);
  return [nodes, places];
}

function stateOf(element: Element, isSecret: boolean): Omit<NodeState, "node"> | undefined {
  const { scrollLeft: x, scrollTop: y } = element;
  const scrolled = x || y ? { scroll: { x, y } } : undefined;
  if (element instanceof HTMLInputElement && /^(checkbox|radio)$/.test(element.type)) {
    return { checked: element.checked };
  }
  if (element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement) {
    if (/^(hidden|file|button|submit|reset|image)$/.test(element.type)) return undefined;
    return { ...scrolled, value: element.value && (isSecret || isPassword(element)) ? MASK : element.value };
  }
  if (element instanceof HTMLOptionElement && element.selected !== element.defaultSelected) {
    return { checked: element.selected };
  }
  if (element instanceof HTMLImageElement && element.currentSrc && element.currentSrc !== element.src) {
    return { imageUrl: element.currentSrc };
  }
  const mayBeOnTop = element instanceof HTMLDialogElement || (element as HTMLElement).popover;
  return mayBeOnTop && element.matches(":modal, :popover-open") ? { ...scrolled, onTop: true } : scrolled;
}

/** `nodes` is null if they are still those of the `known` revision. `owners` gives the places of `frames`. */
export function portray(
  known: number,
  target: Element | undefined,
  secretFields: Element[],
  frames: (Element | undefined)[],
) {
  deadline = document.all.length < hopelessSize ? performance.now() + MAX_TIME_MS : 0;
  if (deadline === 0) checkTime(0);
  const secret = new Set(secretFields);
  let nodes: FlatNode[] | null = null;
  if (known !== last.revision || last.print !== print(secret.size)) {
    const [walked, places] = walk(secret);
    [nodes, last] = [walked, { revision: last.revision + 1, print: print(secret.size), places }];
  }
  const states: NodeState[] = [];
  const secrets: string[] = [];
  let done = 0;
  for (const [element, node] of last.places) {
    checkTime(++done);
    const state = stateOf(element, secret.has(element));
    if (element === target) states.push({ node, ...state, target: true });
    else if (state) states.push({ node, ...state });
    if (state?.value && isPassword(element)) secrets.push(element.value);
  }
  const snapshot = {
    baseUrl: document.baseURI,
    url: location.href,
    quirks: document.compatMode === "BackCompat",
    viewport: { width: innerWidth, height: innerHeight },
    dark: matchMedia("(prefers-color-scheme: dark)").matches,
    states,
  };
  const owners = frames.map((frame) => (frame && last.places.get(frame)) ?? null);
  return { revision: last.revision, nodes, snapshot, owners, secrets };
}
