// Roles, names and states: ivya's, corrected where it differs from Chromium's own answer.

import * as ivya from "ivya/utils";
import { closest, isPassword, labelsOf, lineage } from "./dom.ts";
import { withLabelIndex } from "./labels.ts";
import type { Flag } from "./protocol.ts";
import { normalize, shownText } from "./text.ts";

const words = (list: string): Set<string> => new Set(list.split(" "));

export const CONTROL_ROLES = words(
  "button checkbox combobox link listbox menuitem menuitemcheckbox menuitemradio option radio searchbox slider " +
    "spinbutton switch tab textbox treeitem",
);
export const TOGGLE_ROLES = words("checkbox menuitemcheckbox menuitemradio radio switch");

/** Runs work that changes nothing, so that names and styles can be cached. */
export function withAriaCaches<T>(work: () => T): T {
  ivya.beginAriaCaches();
  try {
    return withLabelIndex(work);
  } finally {
    ivya.endAriaCaches();
  }
}

export function isEditingHost(element: Element): boolean {
  if (element instanceof HTMLBodyElement && document.designMode === "on") return true;
  if (!(element instanceof HTMLElement)) return false;
  return (
    element.hasAttribute("contenteditable") && element.isContentEditable && !element.parentElement?.isContentEditable
  );
}

/** Empty when the element has none. */
export function roleOf(element: Element): string {
  if (!element.hasAttribute("role")) {
    if (isEditingHost(element)) return "textbox";
    switch (element.localName) {
      case "div":
      case "span":
        return "";
      case "a":
        return element.hasAttribute("href") ? "link" : "";
      case "search":
        return "search";
      case "summary":
        return "button";
      case "th":
        return headerRole(element);
    }
  }
  const role = ivya.getAriaRole(element) ?? "";
  return ["generic", "none", "presentation"].includes(role) ? "" : role;
}

function headerRole(header: Element): string {
  const scope = header.getAttribute("scope") ?? "";
  if (scope) return scope.startsWith("row") ? "rowheader" : "columnheader";
  const besideData = header.parentElement?.querySelector(":scope > td:not(:empty)");
  return besideData && !header.closest("thead") ? "rowheader" : "columnheader";
}

const STYLING_TAGS = words("b code em i small span strong");
const NAMING = "[aria-label], [aria-labelledby]";
const NAMING_INSIDE = `${NAMING}, [aria-hidden], [role], :empty`;

/** A plain link is named by its text. Large pages are mostly such links, and the full rules cost ten times more. */
function plainLinkText(link: HTMLAnchorElement): string {
  if (link.matches(NAMING)) return "";
  if (link.childElementCount === 0) return normalize(link.textContent);
  const isStyling = (inner: Element) => STYLING_TAGS.has(inner.localName) && !inner.matches(NAMING_INSIDE);
  return [...link.querySelectorAll("*")].every(isStyling) ? shownText(link).replaceAll("\n", " ") : "";
}

export function nameOf(element: Element): string {
  const plain = element instanceof HTMLAnchorElement && plainLinkText(element);
  if (plain) return plain;
  let name = ivya.getElementAccessibleName(element, false);
  // The rules put an embedded field's value in the name.
  if (element.childElementCount > 0 || "labels" in element || element.hasAttribute("aria-labelledby")) {
    for (const password of passwordsNear(element)) name = name.replaceAll(password, "");
  }
  // ivya leaves `content: "★" / "Favourite"` unparsed.
  name = name.replace(/[^"\s]*" \/ "/g, "");
  return normalize(name) || normalize(fallbackName(element));
}

function passwordsNear(element: Element): string[] {
  const sources = [element, ...labelsOf(element), ...labellersOf(element)];
  return sources
    .flatMap((source) => [source, ...source.querySelectorAll("input")])
    .flatMap((field) => (field !== element && isPassword(field) && field.value ? [field.value] : []));
}

function fallbackName(element: Element): string {
  if (element.localName === "th") return shownText(element);
  if (element instanceof HTMLAreaElement) return element.alt;
  return element.getAttribute("placeholder") ?? element.getAttribute("aria-placeholder") ?? "";
}

export function labellersOf(element: Element): Element[] {
  return ivya.getAriaLabelledByElements(element) ?? [];
}

export const checkedState = ivya.getAriaChecked;
export const isSelected = ivya.getAriaSelected;
export const levelOf = ivya.getAriaLevel;

export function isPressed(element: Element): boolean {
  return element.getAttribute("aria-pressed") === "true";
}

export function expandedState(element: Element): boolean | undefined {
  const details = element.localName === "summary" ? element.parentElement : element;
  if (details instanceof HTMLDetailsElement) return details.open;
  const expanded = element.getAttribute("aria-expanded");
  return expanded === null ? undefined : expanded === "true";
}

/** Whether the element, or a control or group that it is part of, refuses input. */
export function isDisabled(element: Element): boolean {
  for (const ancestor of lineage(element)) {
    // A disabled fieldset passes its state to controls only, which `:disabled` then matches.
    if (ancestor.matches(":disabled") && (ancestor === element || ancestor.localName !== "fieldset")) return true;
    const declared = ancestor.getAttribute("aria-disabled");
    if (declared !== null) return declared === "true";
  }
  return false;
}

export function isReadOnly(element: Element): boolean {
  return (element as HTMLInputElement).readOnly === true || element.getAttribute("aria-readonly") === "true";
}

export function isControl(element: Element): boolean {
  return CONTROL_ROLES.has(roleOf(element));
}

export function enclosingControl(element: Element): Element | undefined {
  return closest(element, isControl);
}

export function flagsOf(element: Element, role: string): Flag[] {
  const flags: Flag[] = [];
  if (role === "link" && !element.getAttributeNames().some((name) => /^(aria-|draggable)/.test(name))) return flags;
  const declares = (name: string) => !["false", "", null].includes(element.getAttribute(name));
  if (declares("aria-current")) flags.push("current");
  const expanded = expandedState(element);
  if (expanded !== undefined) flags.push(expanded ? "expanded" : "collapsed");
  if (element.getAttribute("draggable") === "true") flags.push("draggable");
  if (role === "link") return declares("aria-disabled") ? [...flags, "disabled"] : flags;

  const checked = checkedState(element);
  if (checked) flags.push(checked === "mixed" ? "mixed" : "checked");
  if (isSelected(element)) flags.push("selected");
  if (isPressed(element)) flags.push("pressed");
  if (isDisabled(element)) flags.push("disabled");
  if (isReadOnly(element)) flags.push("readonly");
  if (element.hasAttribute("required") || declares("aria-required")) flags.push("required");
  if (declares("aria-invalid") || element.matches(":user-invalid")) flags.push("invalid");
  if (isPassword(element) && element.value) flags.push("filled");
  return flags;
}
