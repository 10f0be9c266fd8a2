// What the script does itself where the browser's protocol cannot.

import { nextTask, sleep } from "./clock.ts";
import { closest, focusedElement } from "./dom.ts";
import { isWebKit } from "./engine.ts";
import { announce } from "./field.ts";
import { emit } from "./guard.ts";
import { elementOf, idOf, remembered } from "./ids.ts";
import { Refusal } from "./protocol.ts";
import { methods, onElement } from "./script.ts";

export function edit(command: string, inputType: string, data: string | null = null): void {
  const target = focusedElement() ?? document.documentElement;
  const notice = new InputEvent("beforeinput", { inputType, data, bubbles: true, cancelable: true, composed: true });
  // Only WebKit's editing commands fire `beforeinput` themselves.
  if (isWebKit || emit(target, notice)) document.execCommand(command, false, data ?? undefined);
}

export const insertText = (text: string): void => edit("insertText", "insertText", text);

let askingInput: Element | undefined;
onElement("chooser", (input) => {
  askingInput = input;
});

export const portableMethods = {
  ...methods,
  insertText,
  turn: nextTask,
  pause: () => sleep(10),
  stop: () => stop(),
  aim(...[id, aim, gesture]: Parameters<typeof methods.aim>) {
    if (gesture === "drag" && closest(elementOf(id), (element) => element.getAttribute("draggable") === "true")) {
      const message = "this element uses HTML drag and drop, which needs the capability drop; only chromium has it";
      throw new Refusal("UNSUPPORTED", message);
    }
    return methods.aim(id, aim, gesture);
  },
  viewport() {
    const view = visualViewport ?? { pageLeft: 0, pageTop: 0, width: innerWidth, height: innerHeight, scale: 1 };
    const { scrollWidth, scrollHeight } = document.scrollingElement ?? document.documentElement;
    return {
      visible: { x: view.pageLeft, y: view.pageTop, width: view.width, height: view.height },
      page: { x: 0, y: 0, width: Math.max(scrollWidth, view.width), height: Math.max(scrollHeight, view.height) },
      scale: devicePixelRatio * view.scale,
      window: [innerWidth, innerHeight],
    };
  },
  takeChooser() {
    const input = askingInput;
    askingInput = undefined;
    return input && idOf(input);
  },
  setFiles(id: number, files: [name: string, type: string, base64: string][]) {
    const input = remembered(id) as HTMLInputElement | undefined;
    if (!input) throw new Refusal("STALE_REF", "the element was removed");
    const transfer = new DataTransfer();
    for (const [name, type, base64] of files) {
      const bytes = Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0));
      transfer.items.add(new File([bytes], name, { type }));
    }
    input.files = transfer.files;
    announce(input);
  },
};
