// The shadow roots that have been seen. Observers and `querySelectorAll` stop at each, so each needs its own.

import { noteClosedRoot } from "./dom.ts";

const seen = new WeakSet<ShadowRoot>();
const roots = new Set<WeakRef<ShadowRoot>>();
let onNewRoot: (root: ShadowRoot) => void = () => {};

export function whenRootIsFound(listener: (root: ShadowRoot) => void): void {
  onNewRoot = listener;
}

export function noteRoot(root: ShadowRoot): void {
  if (seen.has(root)) return;
  seen.add(root);
  roots.add(new WeakRef(root));
  if (root.mode === "closed") noteClosedRoot(root);
  onNewRoot(root);
}

export function knownRoots(): ShadowRoot[] {
  const live: ShadowRoot[] = [];
  for (const reference of roots) {
    const root = reference.deref();
    if (!root) roots.delete(reference);
    else if (root.isConnected) live.push(root);
  }
  return live;
}
