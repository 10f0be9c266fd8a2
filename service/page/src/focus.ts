// Gives an element the keyboard.

import { isDisabled } from "./aria.ts";
import { nextTask } from "./clock.ts";
import { closest, contains, focusedElement } from "./dom.ts";
import { isGecko } from "./engine.ts";
import { mention } from "./node.ts";
import type { Readiness } from "./protocol.ts";
import { activeModal, isInFront, isShown } from "./reach.ts";

export type Caret = "keep" | "end" | "selectAll";

export function holdsFocus(target: Element): boolean {
  const focused = focusedElement() ?? document.documentElement;
  if (contains(target, focused)) return true;
  // A paragraph in an editor takes keys through the editor.
  return target instanceof HTMLElement && target.isContentEditable && contains(focused, target);
}

export async function focus(target: Element, caret: Caret): Promise<Readiness<null>> {
  const isPage = target === document.body || target === document.documentElement;
  if (!isPage && !isShown(target)) return { Err: "hidden" };
  if (isDisabled(target)) return { Err: "disabled" };
  const modal = isPage ? undefined : activeModal();
  if (modal && !closest(target, (ancestor) => isInFront(ancestor, modal))) {
    return { Err: { covered: `the modal ${mention(modal)}` } };
  }

  const had = holdsFocus(target) && document.hasFocus();
  if (!had) {
    const before = focusedElement();
    let took = false;
    const noteFocus = () => {
      took = true;
    };
    target.addEventListener("focus", noteFocus, { capture: true });
    if (isPage) window.focus();
    (target as HTMLElement).focus?.();
    target.removeEventListener("focus", noteFocus, { capture: true });
    // The page's focus handlers may send it elsewhere, or rewrite the value.
    await nextTask();
    if (!holdsFocus(target)) {
      const thief = focusedElement();
      return { Err: thief && (took || thief !== before) ? { focusTaken: mention(thief) } : "unfocusable" };
    }
  }
  if (caret === "selectAll" || (caret === "end" && !had)) placeCaret(target, caret);
  return { Ok: null };
}

function placeCaret(target: Element, caret: Caret): void {
  if (target instanceof HTMLInputElement || target instanceof HTMLTextAreaElement) {
    target.select();
  } else if (target instanceof HTMLElement && target.isContentEditable) {
    getSelection()?.selectAllChildren(target);
  } else return;
  if (caret !== "end" || valueLength(target) === 0) return;
  // `setSelectionRange` does not work in email and number fields. Firefox keeps a field's selection to the field.
  if (isGecko && (target instanceof HTMLInputElement || target instanceof HTMLTextAreaElement)) {
    const { value } = target;
    target.value = "";
    target.value = value;
  } else {
    getSelection()?.modify("move", "forward", "character");
  }
}

function valueLength(target: HTMLElement): number {
  return ((target as HTMLInputElement).value ?? target.textContent).length;
}
