// The extension API, and what the extension's own parts say to each other.

export const api: typeof chrome = (globalThis as { browser?: typeof chrome }).browser ?? chrome;

/** How the next dialog is answered. */
export interface Answer {
  accept: boolean;
  userText?: string | null;
}

export type ToDocument = { call: number; request: string } | { answer: Answer | null } | { released: true };

export type FromDocument =
  | { url: string; origin: string }
  | { ready: DocumentReadyState }
  | { news: string }
  | { call: number; json?: string; thrown?: string };

/** From the content script to the page's own world. */
export type Order = { isDriven: boolean } | { answer: Answer | null } | { run: number; source: string };

export type Reply = { run: number } & ({ json: string } | { malformed: string } | { blocked: true });
