// A native screen's UI tree, as a trace keeps it.

import type { DocumentSnapshot } from "#api/recording";
import type { TraceModel } from "../trace/model.ts";

export interface NativeNode {
  depth: number;
  tag: string;
  /** The platform's own. */
  attributes: Record<string, string>;
  /** The part that shows. */
  box: DOMRect | undefined;
  isTarget: boolean;
  /** These are set for what a snapshot shows. `locator` is the JSON of one. */
  line: string;
  selector: string;
  locator: string;
}

export async function readNative(model: TraceModel, snapshot: DocumentSnapshot): Promise<NativeNode[]> {
  const nodes: [number, string, Record<string, string>][] = JSON.parse((await model.text(snapshot.nodes)) || "[]");
  const target = snapshot.states.find((state) => state.target)?.node;
  return nodes.map(([depth, tag, all], place) => {
    const {
      "tl-box": box,
      "tl-line": line = "",
      "tl-selector": selector = "",
      "tl-locator": locator = "",
      ...attributes
    } = all;
    const sides = box?.split(" ").map(Number);
    return {
      depth,
      tag,
      attributes,
      box: sides && new DOMRect(...sides),
      isTarget: place === target,
      line,
      selector,
      locator,
    };
  });
}

/** The smallest there that a snapshot shows. */
export function nativeAt(nodes: NativeNode[], x: number, y: number): NativeNode | undefined {
  const area = ({ box }: NativeNode) => (box ? box.width * box.height : 0);
  const there = nodes.filter(
    ({ box, line }) => line && box && x >= box.left && x < box.right && y >= box.top && y < box.bottom,
  );
  return there.sort((a, b) => area(a) - area(b))[0];
}
