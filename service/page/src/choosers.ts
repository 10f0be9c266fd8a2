// In the page's own world: takes the place of the file chooser, which WebDriver and extensions cannot answer.

import { apply, signalElement, tell, wrap } from "./spying.ts";

export function watchChoosers(isDriven: () => boolean): void {
  const takes = (input: unknown): boolean => {
    if (!(isDriven() && input instanceof HTMLInputElement && input.type === "file" && !input.disabled)) return false;
    signalElement("chooser", input);
    tell({ chooser: { multiple: input.multiple } });
    return true;
  };
  const onClick = (event: Event) => {
    if (!event.defaultPrevented && takes(event.composedPath()[0])) event.preventDefault();
  };
  // On the input itself, since the click may never get back to the window, or never have been there.
  const watch = (input: unknown) =>
    input instanceof HTMLInputElement && input.addEventListener("click", onClick, { once: true });
  addEventListener("click", (event) => watch(event.composedPath()[0]), { capture: true });
  wrap(HTMLElement.prototype, "click", "value", (native, self, args) => {
    watch(self);
    return apply(native, self, args);
  });
  wrap(HTMLInputElement.prototype, "showPicker", "value", (native, self, args) =>
    takes(self) ? undefined : apply(native, self, args),
  );
}
