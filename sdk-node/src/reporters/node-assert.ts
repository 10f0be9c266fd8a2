// Notices the comparisons that a test makes with `node:assert`.

import assert from "node:assert";
import { syncBuiltinESMExports } from "node:module";
import { inspect } from "node:util";
import { callSites, type Site } from "../caller.js";

/**
 * Not `ok`, whose message quotes its caller's source, which would then be ours. Not `match` either: Node takes it for
 * `doesNotMatch` once `assert.match` is another function.
 */
const COMPARISONS = /^(not)?(deep)?(strict)?equal$/i;

type Comparison = (...args: unknown[]) => void;

/** Each that the user's own code makes is told, with what it threw. Gives the way to stop. */
export function watchNodeAssert(tell: (detail: string, stack: Site[], thrown?: unknown) => void): () => void {
  const undos: (() => void)[] = [];
  for (const owner of [assert, assert.strict] as unknown as Record<string, Comparison>[]) {
    for (const [name, original] of Object.entries(owner).filter(([name]) => COMPARISONS.test(name))) {
      const watching: Comparison = (...args) => {
        if (callSites(watching, 1).length === 0) return original(...args);
        const detail = `${name}(${inspect(args[1], { breakLength: Infinity, depth: 1, maxStringLength: 200 })})`;
        try {
          original(...args);
        } catch (error) {
          tell(detail, callSites(), error);
          throw error;
        }
        tell(detail, callSites());
      };
      owner[name] = watching;
      undos.push(() => {
        if (owner[name] === watching) owner[name] = original;
      });
    }
  }
  syncBuiltinESMExports();
  return () => {
    for (const undo of undos) undo();
    syncBuiltinESMExports();
  };
}
