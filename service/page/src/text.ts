// Text as people compare it.

import { childrenOf } from "./dom.ts";
import { Refusal, type TextMatch } from "./protocol.ts";

const UNRENDERED = new Set(["script", "style", "noscript", "template", "head"]);

/** Collapses white space, and drops what shows nothing readable: soft hyphens, zero-width spaces, icon glyphs. */
export function normalize(text: string): string {
  if (/^[!-~]+( [!-~]+)*$/.test(text)) return text;
  return text
    .replace(/[\u00ad\u200b\ue000-\uf8ff]/g, "")
    .replace(/\s+/g, " ")
    .trim();
}

function compile(source: string, flags: string): RegExp {
  // The Unicode flag gives \p{…} its meaning, but refuses escapes that are not needed.
  for (const unicode of ["u", ""]) {
    try {
      return new RegExp(source, flags + unicode);
    } catch {}
  }
  throw new Refusal("INVALID_SELECTOR", `/${source}/ is not a regular expression that the browser knows`);
}

export function matcher(match: TextMatch): (candidate: string) => boolean {
  const { text, partial, ignoreCase, multiline, dotAll } = match;
  if (match.regex) {
    const pattern = compile(text, `${ignoreCase ? "i" : ""}${multiline ? "m" : ""}${dotAll ? "s" : ""}`);
    return (candidate) => pattern.test((multiline ? candidate.split("\n") : [candidate]).map(normalize).join("\n"));
  }
  const fold = (raw: string) => (ignoreCase ? normalize(raw).toLowerCase() : normalize(raw)).normalize();
  const wanted = fold(text);
  return partial ? (candidate) => fold(candidate).includes(wanted) : (candidate) => fold(candidate) === wanted;
}

export function shorten(text: string, max: number): string {
  return text.length <= max ? text : `${text.slice(0, max).replace(/[\ud800-\udbff]$/, "")}…`;
}

export function holdsNoText(tag: string): boolean {
  return UNRENDERED.has(tag);
}

function buttonCaption(element: Element): string | undefined {
  const isButton = element instanceof HTMLInputElement && ["button", "submit", "reset"].includes(element.type);
  return isButton ? element.value : undefined;
}

/** All the text in an element, shown or not. It needs no layout. */
export function sourceText(element: Element, cache?: Map<Element, string>): string {
  let text = cache?.get(element) ?? (element.localName === "br" ? " " : buttonCaption(element));
  if (text !== undefined) return text;
  text = "";
  for (const child of holdsNoText(element.localName) ? [] : childrenOf(element)) {
    if (child instanceof Text) text += child.data;
    else if (child instanceof Element) text += sourceText(child, cache);
  }
  cache?.set(element, text);
  return text;
}

/** The text that shows, with a line for each block. Unlike `innerText`, it enters shadow roots. */
export function shownText(root: Element, skip?: (element: Element) => boolean): string {
  const collect = (element: Element): string => {
    const style = getComputedStyle(element);
    const hidden = style.display === "none" || holdsNoText(element.localName) || element instanceof HTMLTextAreaElement;
    if (hidden || (element !== root && skip?.(element))) return hidden ? "" : "\n";
    if (element.localName === "br") return "\n";
    const folded = element instanceof HTMLDetailsElement && !element.open;
    let text = buttonCaption(element) ?? "";
    for (const child of childrenOf(element)) {
      if (folded && child.nodeName !== "SUMMARY") continue;
      if (child instanceof Element) text += collect(child);
      else if (child instanceof Text && style.visibility === "visible") text += child.data.replace(/\s+/g, " ");
    }
    return isInline(style.display) ? text : `\n${text}\n`;
  };
  return collect(root).split("\n").map(normalize).filter(Boolean).join("\n");
}

export function isInline(display: string): boolean {
  return display.startsWith("inline") || display === "contents" || display.startsWith("ruby");
}
