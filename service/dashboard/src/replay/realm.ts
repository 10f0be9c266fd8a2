// The inspector runs the page script's own code, so that it suggests what the service will match. That code is written
// for the window that it is in, so the build turns its globals, such as `document`, into members of this one.

export let realm = globalThis;

export function enter(window: typeof globalThis): void {
  realm = window;
}
