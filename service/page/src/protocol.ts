// What crosses between this script and the service. The Rust side is the engine's `model` and `query` modules.

export interface Point {
  x: number;
  y: number;
}

export interface Rect extends Point {
  width: number;
  height: number;
}

export interface TextMatch {
  text: string;
  partial: boolean;
  ignoreCase: boolean;
  regex?: boolean;
  multiline?: boolean;
  dotAll?: boolean;
}

export interface RoleQuery {
  role: string;
  name: TextMatch | null;
  checked: boolean | null;
  disabled: boolean | null;
  expanded: boolean | null;
  pressed: boolean | null;
  selected: boolean | null;
  level: number | null;
}

export type Query =
  | { css: string }
  | { xpath: string }
  | { role: RoleQuery }
  | { label: TextMatch }
  | { text: TextMatch }
  | { taggedText: { css: string; text: TextMatch } }
  | { placeholder: TextMatch }
  | { testId: string }
  | { among: number[] };

export type Flag =
  | "checked"
  | "mixed"
  | "selected"
  | "pressed"
  | "expanded"
  | "collapsed"
  | "current"
  | "disabled"
  | "readonly"
  | "required"
  | "invalid"
  | "filled"
  | "draggable"
  | "scrollable";

/** One line of a snapshot. Unset fields are left off the wire. */
export interface UiNode {
  depth: number;
  role: string;
  name: string;
  /** Set on what can be acted on, and on frames. */
  id?: number;
  near?: string;
  /** The role and name alone do not tell this node from another. */
  vague?: true;
  hint?: string;
  url?: string;
  value?: string;
  /** What sort of value a field takes, such as "date" or "0..100". */
  format?: string;
  options?: string[];
  flags?: Flag[];
  place?: "screen" | "pinned";
}

export type Obstacle =
  "hidden" | "disabled" | "moving" | "outOfView" | "unfocusable" | { covered: string } | { focusTaken: string };

export type Readiness<T> = { Ok: T } | { Err: Obstacle };

export type Gesture = "click" | "multiClick" | "hover" | "drag" | "keys";

export type Delivery =
  "landed" | "pressedOnly" | { slipped: number } | "dropped" | { swallowed: { afterStrokes: number } };

/** A failure that the service turns into the typed error of that reason. */
export class Refusal extends Error {
  readonly reason: "STALE_REF" | "INVALID_SELECTOR" | "INVALID_ARGUMENT" | "UNSUPPORTED" | "SCRIPT_ERROR";

  constructor(reason: Refusal["reason"], message: string) {
    super(message);
    this.reason = reason;
  }
}
