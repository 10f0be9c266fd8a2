// A line across the top of the page, for a person who watches.

let shown: HTMLElement | undefined;

/** Null takes it away. */
export function showBanner(banner: { text: string; passed: boolean } | null): void {
  shown?.remove();
  if (!banner) return;
  shown = document.createElement("touchline-banner");
  shown.textContent = banner.text;
  // Through the object model, which no content security policy restricts.
  shown.style.cssText = `all: initial; position: fixed; inset: 0 0 auto; z-index: 2147483647; padding: 12px;
    pointer-events: none; text-align: center; font: 600 16px system-ui; color: #fff;
    background: ${banner.passed ? "#1a7f37" : "#cf222e"}`;
  document.documentElement.append(shown);
}
