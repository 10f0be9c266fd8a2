// The locator that a person would write for an element: by what users see where that is enough, and else by markup.

import * as aria from "./aria.ts";
import { containerOf, labelsOf, lineage } from "./dom.ts";
import type { Query, TextMatch } from "./protocol.ts";
import { hasText, select } from "./query.ts";
import { itemOf } from "./surroundings.ts";
import { normalize, shownText } from "./text.ts";

/** The message Locator, in JSON. */
type Locator = object;

export interface Suggestion {
  locator: Locator;
  /** The same element by one string, for callers that cannot chain locators. */
  selector: string;
}

const MAX_WORDS_CHARS = 80;
const MAX_SCOPE_LEVELS = 12;
/** To name every link of a larger document takes longer than the action that is being recorded. */
const MAX_ELEMENTS_TO_NAME = 5000;

const exactly = (text: string): TextMatch => ({ text, partial: false, ignoreCase: false });
const isWordy = (text: string) => /[\p{L}\p{N}]/u.test(text) && text.length <= MAX_WORDS_CHARS;
/** Not a counter or a hash, which the next run would not repeat. */
const isStable = (name: string) => /^[a-z][a-z_-]*\d?$/i.test(name) && !/[a-z][A-Z]{2}|^(css|sc)-/.test(name);

function byRole(role: string, name: TextMatch | null): Query {
  const unasked = { checked: null, disabled: null, expanded: null, pressed: null, selected: null, level: null };
  return { role: { role, name, ...unasked } };
}

function roleOf(element: Element): string {
  const role = aria.roleOf(element);
  return /^(generic|none|presentation|paragraph)$/.test(role) ? "" : role;
}

/** Queries that say which element is meant, the best first. */
function* naming(element: Element, mayName: boolean): Generator<Query> {
  const testId = element.getAttribute("data-testid");
  if (testId) yield { testId };
  if (mayName) {
    const [role, name] = [roleOf(element), aria.nameOf(element)];
    if (labelsOf(element).length > 0 && isWordy(name)) yield { label: exactly(name) };
    if (role && isWordy(name)) yield byRole(role, exactly(name));
    const placeholder = normalize(element.getAttribute("placeholder") ?? "");
    if (isWordy(placeholder)) yield { placeholder: exactly(placeholder) };
    const text = element.childElementCount < 3 && !aria.isEditingHost(element) ? shownText(element) : "";
    if (isWordy(text) && !text.includes("\n") && !element.matches("textarea, select, output, [role=status]")) {
      yield { text: exactly(text) };
    }
  }
  const id = element.getAttribute("id");
  if (id && isStable(id)) yield { css: `#${id}` };
  for (const name of ["name", "href", "title"]) {
    const value = element.getAttribute(name);
    if (value && isWordy(value) && !/\p{Cc}/u.test(value)) {
      yield { css: `${CSS.escape(element.localName)}[${name}=${JSON.stringify(value)}]` };
    }
  }
}

/** Queries that only say what kind of element it is. */
function* classing(element: Element, mayName: boolean): Generator<Query> {
  if (mayName && roleOf(element)) yield byRole(roleOf(element), null);
  for (const name of element.classList) if (isStable(name)) yield { css: `${CSS.escape(element.localName)}.${name}` };
}

function only(element: Element, scope: Element | Document, queries: Iterable<Query>): Query | undefined {
  for (const query of queries) {
    const found = select(scope, query, false);
    if (found.length === 1 && found[0] === element) return query;
  }
  return undefined;
}

const locatorOf = (query: Query): Locator => ("css" in query ? { selector: query.css } : query);

function selectorOf(query: Query): string {
  if ("role" in query) {
    const { role, name } = query.role;
    return `role=${role}${name ? `[name=${JSON.stringify(name.text)}]` : ""}`;
  }
  if ("label" in query) return `label=${query.label.text}`;
  if ("text" in query) return `text=${query.text.text}`;
  if ("placeholder" in query) return `placeholder=${query.placeholder.text}`;
  return "testId" in query ? `testid=${query.testId}` : "css" in query ? query.css : "";
}

/** A row or list item, by the first of its lines that no other has. */
function itemLocator(item: Element): Locator | undefined {
  const kind = roleOf(item) ? byRole(roleOf(item), null) : { css: item.localName };
  const items = select(document, kind, false);
  for (const text of shownText(item).split("\n").filter(isWordy).slice(0, 3)) {
    const part = { text, partial: true, ignoreCase: true };
    const found = items.filter(hasText(part));
    if (found.length === 1 && found[0] === item) return { ...locatorOf(kind), hasText: part };
  }
  return undefined;
}

function scoped(element: Element, mayName: boolean): Locator | undefined {
  const item = mayName ? itemOf(element) : undefined;
  const outer = [...lineage(element)].slice(1, MAX_SCOPE_LEVELS);
  for (const scope of item ? [item, ...outer] : outer) {
    const inner = only(element, scope, [...naming(element, mayName), ...classing(element, mayName)]);
    // Wider scopes only add matches.
    if (!inner) return undefined;
    const named = only(scope, document, naming(scope, mayName && scope.hasAttribute("aria-label")));
    const within = named ? locatorOf(named) : scope === item ? itemLocator(item) : undefined;
    if (within) return { ...locatorOf(inner), within };
  }
  return undefined;
}

/** The shortest chain of parents that singles the element out. */
function pathTo(element: Element): string {
  const steps: string[] = [];
  for (let at: Element | null = element; at; at = containerOf(at)) {
    const [id, tag] = [at.getAttribute("id"), at.localName];
    const alike = [...(at.parentNode?.children ?? [])].filter((sibling) => sibling.localName === tag);
    const place = alike.length > 1 ? `:nth-of-type(${alike.indexOf(at) + 1})` : "";
    steps.unshift(id && isStable(id) ? `#${id}${place}` : CSS.escape(tag) + place);
    if (only(element, document, [{ css: steps.join(" > ") }])) break;
  }
  return steps.join(" > ");
}

export function suggest(element: Element): Suggestion {
  const mayName = document.all.length <= MAX_ELEMENTS_TO_NAME;
  const simply = (query: Query) => ({ locator: locatorOf(query), selector: selectorOf(query) });
  const named = only(element, document, naming(element, mayName));
  if (named) return simply(named);
  const locator = scoped(element, mayName) ?? (mayName && element.matches("li, tr") ? itemLocator(element) : undefined);
  if (locator) return { locator, selector: pathTo(element) };
  return simply(only(element, document, classing(element, mayName)) ?? { css: pathTo(element) });
}
