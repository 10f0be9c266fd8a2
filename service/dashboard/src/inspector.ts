// A selector for an element of a replayed page. This is a bundle of its own: see replay/realm.ts.

import { enclosingControl, withAriaCaches } from "../../page/src/aria.ts";
import { type Suggestion, suggest } from "../../page/src/suggest.ts";
import { enter } from "./replay/realm.ts";

/** For the control that the element is a part of, such as the button around an icon. */
export function inspect(element: Element): Suggestion {
  enter(element.ownerDocument.defaultView as typeof globalThis);
  return withAriaCaches(() => suggest(enclosingControl(element) ?? element));
}
