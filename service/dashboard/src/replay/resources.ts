// Puts what a trace has stored in place of the URLs in a recorded page. What it lacks is left out, never fetched.

import type { TraceModel } from "../trace/model.ts";

const MAX_IMPORT_DEPTH = 4;
const REFERENCE = /(@import\s*)?url\(\s*(?:"([^"]*)"|'([^']*)'|([^)\s]*))\s*\)|(@import\s*)(?:"([^"]*)"|'([^']*)')/gi;

export class Resources {
  readonly #made: string[] = [];

  constructor(
    private readonly model: TraceModel,
    private readonly timeMs: number,
  ) {}

  #find(reference: string, base: string) {
    const url = URL.parse(reference, base) ?? URL.parse(reference);
    const [address = "", fragment = ""] = url?.href.split(/(?=#)/) ?? [];
    return { address, fragment, body: this.model.resource(address, this.timeMs) };
  }

  /** Empty if the trace does not have it. */
  async url(reference: string, base: string): Promise<string> {
    if (/^(data:|#)/.test(reference)) return reference;
    const { body, fragment } = this.#find(reference, base);
    return body ? (await this.model.url(body)) + fragment : "";
  }

  async sheet(reference: string, base: string, depth = 0): Promise<string> {
    const { address, body } = this.#find(reference, base);
    return depth > MAX_IMPORT_DEPTH ? "" : this.css(await this.model.text(body), address, depth);
  }

  async css(text: string, base: string, depth = 0): Promise<string> {
    const replace = async ([, byUrl, double, single, bare, byString, ...quoted]: RegExpExecArray) => {
      const reference = double ?? single ?? bare ?? quoted.join("");
      if (byUrl === undefined && byString === undefined)
        return `url(${JSON.stringify(await this.url(reference, base))})`;
      const url = URL.createObjectURL(new Blob([await this.sheet(reference, base, depth + 1)], { type: "text/css" }));
      this.#made.push(url);
      return `@import url("${url}")`;
    };
    const replacements = await Promise.all([...text.matchAll(REFERENCE)].map(replace));
    // No custom element is defined here, and pages hide those that are not.
    return text.replace(REFERENCE, () => replacements.shift() ?? "").replaceAll(":defined", ":where(*)");
  }

  release(): void {
    for (const url of this.#made) URL.revokeObjectURL(url);
  }
}
