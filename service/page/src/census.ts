// Selectors for many elements at once. Counting the document once spares a search for each.

import { selectCss } from "./css.ts";
import { containerOf, descendants } from "./dom.ts";

const TEST_ID = "testid=";

/** Those that may find the element alone, the most lasting first. */
function candidates(element: Element): string[] {
  const [tag, all] = [CSS.escape(element.localName), [] as string[]];
  const [testId, id, name] = ["data-testid", "id", "name"].map((attribute) => element.getAttribute(attribute));
  if (testId) all.push(TEST_ID + testId);
  if (id) all.push(`#${CSS.escape(id)}`);
  if (name && !/\p{Cc}/u.test(name)) all.push(`${tag}[name=${JSON.stringify(name)}]`);
  for (const kind of element.classList) all.push(`${tag}.${CSS.escape(kind)}`);
  // A tag such as `e1` would be taken for a ref.
  if (!/^e\d+$/.test(tag)) all.push(tag);
  // A selector loses the white space at its ends.
  return all.filter((selector) => selector === selector.trim());
}

/** Gives how many elements have a candidate, in any case, since quirks mode matches ids and classes so. */
function counted(): (selector: string) => number {
  const counts = new Map<string, number>();
  const count = (selector: string) => counts.get(selector.toLowerCase()) ?? 0;
  for (const element of descendants(document)) {
    for (const selector of candidates(element)) counts.set(selector.toLowerCase(), count(selector) + 1);
  }
  return count;
}

/** Whether each of another document's selectors matches something here too. */
export function matchedHere(selectors: string[]): boolean[] {
  const count = counted();
  return selectors.map((selector) => {
    const [start, ...steps] = selector.startsWith(TEST_ID) || count(selector) > 0 ? [selector] : selector.split(" > ");
    // A name may hold " > " itself.
    const mayStart = count(start ?? "") > 0 || selector.includes('"');
    return mayStart && (steps.length === 0 ? count(selector) > 0 : selectCss(document, selector).length > 0);
  });
}

/** Gives each element's strategies and selectors. */
export function takeCensus(): (element: Element) => [string, string][] {
  const count = counted();
  const unique = (element: Element) => candidates(element).filter((selector) => count(selector) === 1);

  const steps = new Map<Element, string | undefined>();
  /** Our `>` leads into a shadow root too, so a child there and one in the markup may have the same step. */
  const noteSteps = (parent: Element) => {
    const owners = new Map<string, Element[]>();
    for (const children of [parent.children, parent.shadowRoot?.children ?? []]) {
      const places = new Map<string, number>();
      for (const child of children) {
        places.set(child.localName, (places.get(child.localName) ?? 0) + 1);
        const step = `${CSS.escape(child.localName)}:nth-of-type(${places.get(child.localName)})`;
        owners.set(step, [...(owners.get(step) ?? []), child]);
      }
    }
    for (const [step, children] of owners) {
      const tag = step.slice(0, step.lastIndexOf(":"));
      const shortest = step.endsWith("(1)") && !owners.has(`${tag}:nth-of-type(2)`) ? tag : step;
      for (const child of children) steps.set(child, children.length === 1 ? shortest : undefined);
    }
  };

  const cssOf = (element: Element): string | undefined => {
    const [own, parent] = [unique(element).find((selector) => !selector.startsWith(TEST_ID)), containerOf(element)];
    if (own || !parent) return own;
    if (!steps.has(element)) noteSteps(parent);
    const outer = steps.get(element) && cssOf(parent);
    return outer && `${outer} > ${steps.get(element)}`;
  };

  return (element) => {
    const [testId, css] = [unique(element).find((selector) => selector.startsWith(TEST_ID)), cssOf(element)];
    const found: [string, string][] = testId ? [["test id", testId]] : [];
    return css ? [...found, ["css", css]] : found;
  };
}
