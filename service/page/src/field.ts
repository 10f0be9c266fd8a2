// What kind of control an element is, and setting the ones that take no typing.

import * as aria from "./aria.ts";
import { closest, descendants, isPassword } from "./dom.ts";
import { idOf } from "./ids.ts";
import { listensFor, missedSome } from "./listeners.ts";
import { mutations } from "./mutations.ts";
import { heldValue } from "./node.ts";
import { Refusal } from "./protocol.ts";
import { isShown } from "./reach.ts";
import { normalize, shownText } from "./text.ts";

type Kind =
  | "text"
  | "multilineText"
  | "richText"
  | "number"
  | "picker"
  | "select"
  | "list"
  | "slider"
  | "checkbox"
  | "radio"
  | "file"
  | "other";

export interface Field {
  id: number;
  kind: Kind;
  value: string;
  /** Null when it is mixed. */
  checked: boolean | null;
  visible: boolean;
  disabled: boolean;
  readOnly: boolean;
  password: boolean;
  multiple: boolean;
  takesFolder: boolean;
  /** It is a combobox or a listbox by role. */
  hasOptions: boolean;
  /** The page listens to its keys, and not to its input. */
  wantsKeys: boolean;
  /** It or something around it listens to keys. */
  hearsKeys: boolean;
  /** Rises when the document's content changes. */
  revision: number;
  /** It only catches keys for something that is drawn elsewhere, as in a terminal or a code editor. */
  concealed: boolean;
  maxLength: number | null;
  options: { value: string; label: string; disabled: boolean; selected: boolean }[];
  isSelected?: boolean;
}

const PICKER_FORMATS: Record<string, string> = {
  date: "YYYY-MM-DD",
  time: "HH:MM",
  "datetime-local": "YYYY-MM-DDTHH:MM",
  month: "YYYY-MM",
  week: "YYYY-Www",
  color: "#rrggbb",
  range: "a number",
};

function kindOf(element: Element): Kind {
  if (element instanceof HTMLInputElement) {
    const { type } = element;
    if (type === "checkbox" || type === "radio" || type === "file" || type === "number") return type;
    if (type in PICKER_FORMATS) return "picker";
    return ["button", "submit", "reset", "image"].includes(type) ? "other" : "text";
  }
  if (element instanceof HTMLTextAreaElement) return "multilineText";
  if (element instanceof HTMLSelectElement) return "select";
  if (element instanceof HTMLElement && element.isContentEditable) return "richText";
  const role = aria.roleOf(element);
  if (role === "slider" || role === "spinbutton") return "slider";
  if (role === "combobox" || role === "listbox" || element.getAttribute("aria-haspopup") === "listbox") return "list";
  if (role.endsWith("radio")) return "radio";
  return aria.TOGGLE_ROLES.has(role) || element.hasAttribute("aria-pressed") ? "checkbox" : "other";
}

/** The control that is meant: the element, the one that it labels or is part of, or the only one that it wraps. */
function controlFor(element: Element): Element {
  if (kindOf(element) !== "other") return element;
  const around = closest(element, (ancestor) => ancestor instanceof HTMLLabelElement || aria.isControl(ancestor));
  if (around) return (around instanceof HTMLLabelElement ? around.control : around) ?? element;
  const wrapped = element.shadowRoot ? descendants(element).filter((inner) => kindOf(inner) !== "other") : [];
  return (wrapped.length === 1 && wrapped[0]) || element;
}

export function fieldOf(named: Element): Field {
  const element = controlFor(named);
  const kind = kindOf(element);
  const { maxLength = -1, multiple = false, webkitdirectory = false, list } = element as Partial<HTMLInputElement>;
  const checked = aria.isPressed(element) || aria.checkedState(element);
  const options = [...((element instanceof HTMLSelectElement ? element : list)?.options ?? [])];
  return {
    id: idOf(element),
    kind,
    value: heldValue(element) ?? (kind === "list" ? shownText(element) : ""),
    checked: checked === "mixed" ? null : checked,
    visible: isShown(element),
    disabled: aria.isDisabled(element),
    readOnly: aria.isReadOnly(element),
    password: isPassword(element),
    multiple: multiple || element.getAttribute("aria-multiselectable") === "true",
    takesFolder: webkitdirectory,
    hasOptions: kind === "list" || aria.roleOf(element) === "combobox",
    wantsKeys: listensFor("keys", element) && !listensFor("input", element),
    hearsKeys: missedSome || !!closest(element, (ancestor) => listensFor("keys", ancestor)),
    revision: mutations.ofContent,
    concealed: element.clientWidth <= 2 || getComputedStyle(element).opacity === "0",
    maxLength: maxLength >= 0 && kind !== "number" ? maxLength : null,
    options: options.map((option) => ({
      value: option.value,
      label: normalize(option.label || (list ? option.value : "")),
      disabled: option.matches(":disabled") || (option.hidden === true && !option.selected),
      selected: option.selected,
    })),
  };
}

export function takesAnyLine({ kind, readOnly, maxLength }: Field): boolean {
  return ["text", "multilineText", "richText"].includes(kind) && !readOnly && maxLength === null;
}

/** The popup that a combobox says it controls. */
export function popupOf(element: Element): Element | undefined {
  if (aria.roleOf(element) === "listbox") return element;
  const id = (element.getAttribute("aria-controls") ?? element.getAttribute("aria-owns"))?.split(" ")[0];
  return (id && (element.getRootNode() as Document).getElementById(id)) || undefined;
}

/** Sets a picker's value, and returns it as the browser writes it. */
export function setValue(input: HTMLInputElement, value: string): string {
  const trial = input.cloneNode() as HTMLInputElement;
  trial.value = value;
  const format = PICKER_FORMATS[input.type];
  const kept =
    input.type === "range"
      ? value.trim() !== "" && Number(trial.value) === Number(value)
      : input.type === "color"
        ? trial.value === value.toLowerCase()
        : (trial.value === "") === (value === "");
  if (!kept) {
    const range = ` from ${input.min || 0} to ${input.max || 100} in steps of ${input.step || 1}`;
    const rule = `${format}${input.type === "range" ? range : ""}`;
    throw new Refusal("INVALID_ARGUMENT", `this ${input.type} field takes ${rule}, not ${JSON.stringify(value)}`);
  }
  input.focus();
  input.value = value;
  announce(input);
  return trial.value;
}

export function setSelected(list: HTMLSelectElement, indexes: number[]): void {
  list.focus();
  for (const option of list.options) option.selected = indexes.includes(option.index);
  announce(list);
}

export function announce(field: Element): void {
  field.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  field.dispatchEvent(new Event("change", { bubbles: true }));
}
