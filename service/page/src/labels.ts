// The browser walks the whole document for each control's `labels`, which makes a page of many controls quadratic.

const LABELABLE = [HTMLButtonElement, HTMLInputElement, HTMLSelectElement, HTMLTextAreaElement];

let indexes: Map<Node, Map<Element | null, HTMLLabelElement[]>> | undefined;

/** In this world only, and for our libraries too. */
export function defineIndexedLabels(): void {
  for (const { prototype } of LABELABLE) {
    const native = Object.getOwnPropertyDescriptor(prototype, "labels")?.get;
    Object.defineProperty(prototype, "labels", {
      get(this: Element) {
        if (!indexes || !this.isConnected) return native?.call(this);
        const root = this.getRootNode() as Document | ShadowRoot;
        const index = indexes.get(root) ?? Map.groupBy(root.querySelectorAll("label"), (label) => label.control);
        indexes.set(root, index);
        return index.get(this) ?? [];
      },
    });
  }
}

/** For work that changes nothing. */
export function withLabelIndex<T>(work: () => T): T {
  indexes = new Map();
  try {
    return work();
  } finally {
    indexes = undefined;
  }
}
