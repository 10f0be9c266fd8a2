// What the browser would do about a key that the page has let through.

import { descendants } from "../../page/src/dom.ts";
import { isShown } from "../../page/src/reach.ts";
import { edit, insertText } from "../../page/src/substitutes.ts";

export interface Key {
  key: string;
  code: string;
  keyCode: number;
  text: string | null;
  shifted: boolean;
}

const PRESSED = "button, summary, input:is([type=button], [type=submit], [type=reset], [type=image], [type=file])";
const TOGGLED = "input:is([type=checkbox], [type=radio])";
const TYPED = `input:not(${PRESSED}, ${TOGGLED}, [type=hidden], [type=range], [type=color])`;
const MOVES: Record<string, [direction: string, granularity: string]> = {
  ArrowLeft: ["left", "character"],
  ArrowRight: ["right", "character"],
  ArrowUp: ["backward", "line"],
  ArrowDown: ["forward", "line"],
  Home: ["backward", "lineboundary"],
  End: ["forward", "lineboundary"],
};

function enter(target: Element): void {
  if (target.matches(`${PRESSED}, a[href]`)) {
    (target as HTMLElement).click();
  } else if (target instanceof HTMLInputElement) {
    const { form } = target;
    const button = [...document.querySelectorAll<HTMLButtonElement>("button, input")].find(
      (control) => control.form === form && ["submit", "image"].includes(control.type),
    );
    const isOnlyField = () =>
      [...document.querySelectorAll<HTMLInputElement>(TYPED)].filter((it) => it.form === form).length < 2;
    if (form && button) button.click();
    else if (form && isOnlyField()) HTMLFormElement.prototype.requestSubmit.call(form);
  } else if (target instanceof HTMLTextAreaElement) {
    insertText("\n");
  } else {
    edit("insertParagraph", "insertParagraph");
  }
}

function tab(from: Element, step: 1 | -1): void {
  const stops = (descendants(document) as HTMLElement[])
    .filter(
      (element) =>
        element === from || (element.tabIndex >= 0 && !element.matches(":disabled, a:not([href])") && isShown(element)),
    )
    .sort((a, b) => (a.tabIndex > 0 ? a.tabIndex : 1e9) - (b.tabIndex > 0 ? b.tabIndex : 1e9));
  const next = stops.at((stops.indexOf(from as HTMLElement) + step) % stops.length);
  next?.focus();
  if (next instanceof HTMLInputElement) next.select();
}

export function actOnKey(
  target: Element,
  { key, text }: Key,
  { ctrlKey, metaKey, altKey, shiftKey }: EventModifierInit,
): void {
  const move = MOVES[key];
  if (ctrlKey || metaKey || altKey) {
    if (key === "a" && !altKey) document.execCommand("selectAll");
  } else if (key === "Enter") {
    enter(target);
  } else if (key === "Tab") {
    tab(target, shiftKey ? -1 : 1);
  } else if (key === "Escape") {
    document.querySelector<HTMLDialogElement>("dialog:modal")?.requestClose?.();
  } else if (key === "Backspace") {
    edit("delete", "deleteContentBackward");
  } else if (key === "Delete") {
    edit("forwardDelete", "deleteContentForward");
  } else if (key === " " && target.matches(`${PRESSED}, ${TOGGLED}`)) {
    (target as HTMLElement).click();
  } else if (move) {
    getSelection()?.modify(shiftKey ? "extend" : "move", ...move);
  } else if (text) {
    insertText(text);
  }
}
