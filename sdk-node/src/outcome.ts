// From the addon's account of a failure to an error.

import { type Details, TouchlineError } from "./failure.js";
import * as errors from "./generated/errors.js";

const CLASSES = new Map<string, typeof TouchlineError>(Object.values(errors).map((kind) => [kind.reason, kind]));

/** A condition did not come true in time. */
export class ExpectationError extends errors.TimeoutError {
  readonly expected: string;
  readonly actual: string;

  constructor(message: string, details: Details = {}) {
    const { expected = "", actual = "" } = details.metadata ?? {};
    super(`${message}\nExpected: ${expected}\nActual:   ${actual}`, details);
    this.expected = expected;
    this.actual = actual;
  }
}

export function failure(json: string): TouchlineError {
  const { reason, message, ...details } = JSON.parse(json) as Required<Details> & { reason: string; message: string };
  const isUnmet = reason === "TIMEOUT" && "expected" in details.metadata;
  return new (isUnmet ? ExpectationError : (CLASSES.get(reason) ?? TouchlineError))(message, details);
}
