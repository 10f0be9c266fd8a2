// Notices links and forms that are about to load a page, where the browser does not say so in time.

export interface Departure {
  url: string;
  isPopup: boolean;
  isLink: boolean;
}

export function watchDepartures(tell: (departure: Departure) => void): void {
  // The page may yet cancel the event, so the answer is only asked for once that is over.
  const expect = (event: Event, url: string, target: string) => {
    const isHere = url.includes("#") && url.split("#")[0] === location.href.split("#")[0];
    if (!/^https?:/.test(url) || isHere || !["", "_self", "_blank"].includes(target)) return;
    if (!event.defaultPrevented) tell({ url, isPopup: target === "_blank", isLink: event.type === "click" });
  };
  const afterPage = (type: string, handle: (event: Event) => void) =>
    addEventListener(type, () => addEventListener(type, handle, { once: true }), { capture: true });
  afterPage("click", (event) => {
    const link = event.composedPath().find((node) => node instanceof HTMLAnchorElement);
    if (link && !link.hasAttribute("download")) expect(event, link.href, link.target);
  });
  afterPage("submit", (event) => {
    const form = event.target as HTMLFormElement;
    const [action, method, target] = ["action", "method", "target"].map((name) => form.getAttribute(name) ?? "");
    if (method?.toLowerCase() !== "dialog")
      expect(event, URL.parse(action ?? "", document.baseURI)?.href.split("#")[0] ?? "", target ?? "");
  });
}
