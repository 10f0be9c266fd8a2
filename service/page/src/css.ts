// CSS selectors whose combinators cross shadow boundaries.

import { containerOf, descendants } from "./dom.ts";
import { Refusal } from "./protocol.ts";

interface Step {
  /** How this step relates to the one before it: " ", ">", "+" or "~". */
  combinator: string;
  compound: string;
}

export function selectCss(scope: Element | Document, css: string): Element[] {
  const relative = scope instanceof Element && /^\s*[>+~]/.test(css) ? `:scope ${css}` : css;
  const chains = parse(relative);
  let light: Element[];
  try {
    // The browser would close a bracket or quote that was left open, and so match something else.
    if (!chains) throw new SyntaxError();
    light = [...scope.querySelectorAll(relative)];
  } catch {
    const advice = /:visible|:has-text|>>/.test(css)
      ? "in an SDK, chain locators and filter them"
      : "to find text, use text=…";
    throw new Refusal("INVALID_SELECTOR", `${JSON.stringify(css)} is not valid CSS; ${advice}`);
  }
  const all = descendants(scope);
  if (!all.some((element) => element.shadowRoot) && !(scope as Element).shadowRoot) return light;
  const matches = (element: Element | null, steps: Step[], index: number): boolean => {
    const step = steps[index];
    if (!element || !step) return false;
    if (!(step.compound === ":scope" ? element === scope : element.matches(step.compound))) return false;
    if (index === 0) return true;
    const sideways = "+~".includes(step.combinator);
    const move = (from: Element) => (sideways ? from.previousElementSibling : containerOf(from));
    for (let other = move(element); other; other = move(other)) {
      if (matches(other, steps, index - 1)) return true;
      if (">+".includes(step.combinator)) break;
    }
    return false;
  };
  return all.filter((element) => chains.some((steps) => matches(element, steps, steps.length - 1)));
}

/** Splits at the commas and combinators that are outside brackets and quotes. Undefined if those do not balance. */
function parse(css: string): Step[][] | undefined {
  const chains: Step[][] = [[]];
  let combinator: string | undefined = " ";
  let depth = 0;
  const tokens = /\\[0-9a-f]{1,6}\s?|\\.|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|./gis;
  for (const [token] of css.matchAll(tokens)) {
    if (token === '"' || token === "'") return undefined;
    const steps = chains.at(-1) ?? [];
    if (depth === 0 && /^[\s>+~,]$/.test(token)) {
      if (token === ",") chains.push([]);
      combinator = ">+~".includes(token) ? token : (combinator ?? " ");
      continue;
    }
    if (combinator !== undefined) steps.push({ combinator, compound: "" });
    combinator = undefined;
    const step = steps.at(-1);
    if (step) step.compound += token;
    depth += Number("([".includes(token)) - Number(")]".includes(token));
  }
  return depth === 0 ? chains : undefined;
}
