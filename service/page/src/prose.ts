// Gathers runs of text into a snapshot's lines, keeping what their styling says.

import { normalize } from "./text.ts";

export const MAX_LINE = 1000;
const CELL_BREAK = " | ";
const EMPTY_CELL = "\0";
const STRUCK = "~~";

export class Prose {
  #text = "";
  /** Goes before the next run, if that would otherwise join the last one into another word or number. */
  #joint: { mark: string; between: RegExp } | undefined;
  #linesTaken = 0;

  get isEmpty(): boolean {
    return this.#text === "";
  }

  add(run: string): void {
    if (!run) return;
    if (this.#joint?.between.test(this.#text.slice(-1) + run.charAt(0))) this.#text += this.#joint.mark;
    this.#joint = undefined;
    this.#text += run;
  }

  /** Lets `addContent` add an inline element's text. */
  addStyled(element: Element, style: CSSStyleDeclaration, addContent: () => void): void {
    const tag = element.localName;
    const mayBeStyled = element.hasAttributes() || tag === "span";
    if (tag === "sup" || tag === "sub") this.#joint = { mark: tag === "sup" ? "^" : "_", between: /^\d\d$/ };
    else if (mayBeStyled) this.#keepApart(() => style.marginLeft);
    const [start, linesTaken] = [this.#text.length, this.#linesTaken];
    addContent();
    if (linesTaken !== this.#linesTaken || this.#text.length === start) return;
    if (["del", "s", "strike"].includes(tag) || (mayBeStyled && style.textDecorationLine === "line-through")) {
      const struck = this.#text.slice(start).replace(/\S(.*\S)?/s, (words) => STRUCK + words + STRUCK);
      this.#text = this.#text.slice(0, start) + struck;
    }
    if (mayBeStyled) this.#keepApart(() => style.marginRight);
  }

  #keepApart(margin: () => string): void {
    const endsInWord = /\S/.test(this.#text.slice(-1));
    if (endsInWord && Number.parseFloat(margin()) >= 2) this.#joint = { mark: " ", between: /^\S\S$/ };
  }

  startCell(): void {
    this.add(this.#text.trim() ? CELL_BREAK : " ");
  }

  /** An empty cell keeps its place, so that the others stay under their headers. */
  endCell(): void {
    if (/(^|\|)\s*$/.test(this.#text.slice(-200))) this.add(EMPTY_CELL);
  }

  takeLines(): string[] {
    let text = normalize(this.#text).replace(/^\| ?| ?\|$/g, "");
    if (text.includes(EMPTY_CELL)) text = normalize(text.replaceAll(EMPTY_CELL, ""));
    [this.#text, this.#joint] = ["", undefined];
    this.#linesTaken++;
    // Separators between links say nothing.
    if (/^[,.;:|·•()[\] ]*$/.test(text)) return [];
    const lines: string[] = [];
    while (text) {
      const space = text.lastIndexOf(" ", MAX_LINE);
      const whole = MAX_LINE + Number((text.codePointAt(MAX_LINE - 1) ?? 0) > 0xffff);
      const end = text.length <= MAX_LINE ? text.length : space > MAX_LINE / 2 ? space : whole;
      lines.push(text.slice(0, end));
      text = text.slice(end).trimStart();
    }
    return lines;
  }
}

/** What a style sheet writes into an empty element, such as a badge's count. */
export function generatedText(element: Element): string {
  if (!element.hasAttributes()) return "";
  // Only Chromium has already filled the attributes in, and joined the parts.
  const written = (pseudo: string) => {
    const { content } = getComputedStyle(element, pseudo);
    const parts = /"([^"\\]*)" ?|attr\(([\w-]+)\) ?/g;
    if (content.replace(parts, "")) return "";
    return content.replace(parts, (_, text, name) => text ?? element.getAttribute(name) ?? "");
  };
  const text = written("::before") + written("::after");
  return /[\p{L}\p{N}]/u.test(text) ? text : "";
}
