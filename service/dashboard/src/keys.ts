// Single keys as shortcuts, anywhere but in a field.

import type { ReactiveController, ReactiveControllerHost } from "lit";

export const SHORTCUTS: [keys: string[], effect: string][] = [
  [["↓", "j"], "Next step"],
  [["↑", "k"], "Previous step"],
  [["Home", "End"], "First or last step"],
  [["e"], "Next failure, or next difference"],
  [["n", "p"], "Next or previous test of a run"],
  [["Space"], "Play or pause"],
  [["b", "a", "s"], "Show before, after, or the screen"],
  [["i"], "Pick an element for its selector"],
  [["[", "]"], "Previous or next panel"],
  [["/"], "Search"],
  [["?"], "This list"],
];

export class Keys implements ReactiveController {
  constructor(
    host: ReactiveControllerHost,
    private readonly effects: Record<string, () => unknown>,
  ) {
    host.addController(this);
  }

  hostConnected(): void {
    addEventListener("keydown", this);
  }

  hostDisconnected(): void {
    removeEventListener("keydown", this);
  }

  handleEvent(event: KeyboardEvent): void {
    const elements = event.composedPath().filter((each) => each instanceof HTMLElement);
    const [target] = elements;
    if (event.key === "Escape" && target instanceof HTMLInputElement) target.blur();
    const isTaken = target?.matches(event.key === " " ? "input, select, button, summary" : "input, select");
    if (isTaken || event.ctrlKey || event.metaKey || event.altKey || elements.some((each) => each.matches("dialog")))
      return;
    const effect = this.effects[event.key];
    if (effect && !event.defaultPrevented) {
      event.preventDefault();
      effect();
    }
  }
}
