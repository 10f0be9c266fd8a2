// Finds the elements that a query names.

import * as aria from "./aria.ts";
import { selectCss } from "./css.ts";
import { childrenOf, descendants, labelsOf } from "./dom.ts";
import { elementOf } from "./ids.ts";
import { shownRole } from "./node.ts";
import { type Query, Refusal, type RoleQuery, type TextMatch } from "./protocol.ts";
import { activeModal, isReachable, isShown, isVisible } from "./reach.ts";
import { holdsNoText, matcher, normalize, shownText, sourceText } from "./text.ts";

type Scope = Element | Document;

export function select(scope: Scope, query: Query, despiteModal: boolean): Element[] {
  if ("among" in query) return query.among.map(elementOf);
  if ("css" in query) return selectCss(scope, query.css);
  if ("xpath" in query) return selectXPath(scope, query.xpath);
  if ("role" in query) return selectRole(scope, query.role, despiteModal);
  if ("label" in query) return selectLabel(scope, query.label);
  if ("text" in query) return selectText(scope, query.text);
  if ("taggedText" in query) {
    const found = selectCss(scope, query.taggedText.css).filter(hasText(query.taggedText.text));
    return found.filter((element, index) => !element.contains(found[index + 1] ?? null));
  }
  if ("testId" in query) return descendants(scope).filter((each) => each.getAttribute("data-testid") === query.testId);
  const matches = matcher(query.placeholder);
  return descendants(scope).filter((element) => {
    const placeholder = element.getAttribute("placeholder") ?? element.getAttribute("aria-placeholder");
    return placeholder !== null && matches(placeholder);
  });
}

export function hasText(wanted: TextMatch): (element: Element) => boolean {
  const matches = matcher(wanted);
  const cache = new Map<Element, string>();
  return (element) => matches(sourceText(element, cache)) || matches(shownText(element));
}

function selectXPath(scope: Scope, xpath: string): Element[] {
  // XPath cannot start at a shadow root, only at each of its children.
  const hosts = [...(scope instanceof Element ? [scope] : []), ...descendants(scope)];
  const inShadow = /^\.?\/\//.test(xpath) ? hosts.flatMap((host) => [...(host.shadowRoot?.children ?? [])]) : [];
  const evaluate = (context: Node, expression: string): Element[] => {
    const result = document.evaluate(expression, context, null, XPathResult.ORDERED_NODE_SNAPSHOT_TYPE);
    return Array.from({ length: result.snapshotLength }, (_, index) => result.snapshotItem(index)).flatMap((node) =>
      node instanceof Element ? [node] : node instanceof Text && node.parentElement ? [node.parentElement] : [],
    );
  };
  try {
    const own = evaluate(scope, scope instanceof Element ? xpath.replace(/^(\(*)\//, "$1./") : xpath);
    return [...new Set([...own, ...inShadow.flatMap((child) => evaluate(child, xpath.replace(/^\./, "")))])];
  } catch {
    throw new Refusal("INVALID_SELECTOR", `${JSON.stringify(xpath)} is not an XPath that selects elements`);
  }
}

function selectRole(scope: Scope, query: RoleQuery, despiteModal: boolean): Element[] {
  const isOurs = ["clickable", "iframe", "canvas"].includes(query.role);
  const named = query.name && matcher(query.name);
  const nameOf = (element: Element) => {
    const name = aria.nameOf(element);
    return name || !["clickable", "alert", "status"].includes(query.role) ? name : shownText(element);
  };
  const agrees = <T>(wanted: T | null, actual: () => T) => wanted === null || wanted === actual();
  const found = descendants(scope).filter(
    (element) =>
      (isOurs ? shownRole(element) : aria.roleOf(element)) === query.role &&
      agrees(query.checked, () => aria.checkedState(element) === true) &&
      agrees(query.disabled, () => aria.isDisabled(element)) &&
      agrees(query.expanded, () => aria.expandedState(element) ?? null) &&
      agrees(query.pressed, () => aria.isPressed(element)) &&
      agrees(query.selected, () => aria.isSelected(element)) &&
      agrees(query.level, () => aria.levelOf(element)) &&
      (!named || named(nameOf(element))),
  );
  const modal = found.length > 0 ? activeModal() : undefined;
  // Libraries make the page behind their dialogs inert, or hide it from assistive technology.
  return found.filter((element) => (despiteModal && modal ? isShown(element) : isReachable(element, modal)));
}

function selectLabel(scope: Scope, wanted: TextMatch): Element[] {
  const matches = matcher(wanted);
  const isField = (element: Element) => element.matches("select, textarea") || aria.isEditingHost(element);
  const says = (label: Element) => matches(shownText(label, isField)) || matches(sourceText(label));
  return descendants(scope).filter((element) => {
    const label = element.getAttribute("aria-label");
    if (label !== null && matches(label)) return true;
    const labellers = element.hasAttribute("aria-labelledby") ? aria.labellersOf(element) : [];
    const labels = [...labellers, ...labelsOf(element)];
    return labels.some(says) || (labels.length > 0 && matches(aria.nameOf(element)));
  });
}

/**
 * The innermost elements whose text matches. If none of those shows, the text is taken as a snapshot gives it:
 * without what is hidden, with a space between blocks, or as one run of text beside other elements.
 */
function selectText(scope: Scope, wanted: TextMatch): Element[] {
  const matches = matcher(wanted);
  const cache = new Map<Element, string>();
  const source = (element: Element) => sourceText(element, cache);
  const root = scope instanceof Element ? scope : document.documentElement;

  // What lacks these words is not searched. A pattern has none that must be there.
  const words = wanted.regex ? "" : wanted.text;
  const hasAll = matcher({ text: words, partial: true, ignoreCase: wanted.ignoreCase });
  const bySource = innermost(
    root,
    (element) => hasAll(source(element)),
    (element) => matches(source(element)),
  );
  if (bySource.some(isVisible)) return bySource;

  const hasFirstWord = matcher({ text: normalize(words).split(" ")[0] ?? "", partial: true, ignoreCase: true });
  const showsIt = (element: Element) => {
    if (childrenOf(element).some((child) => child instanceof Text && matches(child.data))) return true;
    if (source(element).length > wanted.text.length + 2000) return false;
    const shown = shownText(element, aria.isControl);
    return matches(shown) || shown.split("\n").some(matches) || matches((element as HTMLElement).innerText ?? "");
  };
  const byLook = innermost(root, (element) => hasFirstWord(source(element)), showsIt).filter(isVisible);
  return byLook.length > 0 ? byLook : bySource;
}

function innermost(
  root: Element,
  mayHold: (element: Element) => boolean,
  test: (element: Element) => boolean,
): Element[] {
  if (holdsNoText(root.localName) || !mayHold(root)) return [];
  const inner = childrenOf(root).flatMap((child) => (child instanceof Element ? innermost(child, mayHold, test) : []));
  return inner.length > 0 || root instanceof HTMLSlotElement || !test(root) ? inner : [root];
}
