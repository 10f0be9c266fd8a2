// Between messages and the JSON of the addon. What is sent is checked, and a fault names its field.

import { types } from "node:util";
import { ENUMS, MESSAGES } from "./generated/schema.js";

/** A message to send: any field may be left out. */
export type Init<T> = T extends string | number | boolean | Uint8Array | Date | undefined
  ? T
  : T extends (infer Item)[]
    ? readonly Init<Item>[]
    : { readonly [Name in keyof T]?: Init<T[Name]> | undefined };

type Fields = Record<string, unknown>;

const RANGES: Record<string, [number, number]> = {
  int32: [-(2 ** 31), 2 ** 31 - 1],
  uint32: [0, 2 ** 32 - 1],
  int64: [Number.MIN_SAFE_INTEGER, Number.MAX_SAFE_INTEGER],
  uint64: [0, Number.MAX_SAFE_INTEGER],
};

export function isObject(value: unknown): value is Fields {
  return Object.prototype.toString.call(value) === "[object Object]";
}

/** The value may be a secret, so only its type is named. */
export function mistyped(name: string, wanted: string, value: unknown): TypeError {
  const kind = typeof value === "object" ? (value?.constructor?.name ?? String(value && "object")) : typeof value;
  return new TypeError(`${name} must be ${wanted}, not ${kind}`);
}

export function notOneOf(name: string, known: string[], value: string): RangeError {
  return new RangeError(`${name} must be one of "${known.join('", "')}", not ${JSON.stringify(value)}`);
}

export function string(name: string, value: unknown): string {
  if (typeof value !== "string") throw mistyped(name, "a string", value);
  if (!value.isWellFormed()) throw new RangeError(`${name} has half of a surrogate pair`);
  return value;
}

export function number(name: string, value: unknown): number {
  if (typeof value !== "number") throw mistyped(name, "a number", value);
  if (!Number.isFinite(value)) throw new RangeError(`${name} must be finite, not ${value}`);
  return value;
}

export function flag(name: string, value: unknown): boolean {
  if (typeof value !== "boolean") throw mistyped(name, "a boolean", value);
  return value;
}

export function integer(name: string, value: unknown, [least, most] = RANGES.int32 as [number, number]): number {
  const whole = number(name, value);
  if (Number.isInteger(whole) && whole >= least && whole <= most) return whole;
  throw new RangeError(`${name} must be a whole number between ${least} and ${most}, not ${whole}`);
}

export function list(name: string, value: unknown): unknown[] {
  if (!Array.isArray(value)) throw mistyped(name, "an array", value);
  return Array.from(value);
}

const ENCODERS: Record<string, (name: string, value: unknown) => unknown> = {
  string,
  bool: flag,
  double: number,
  duration: (name, value) => `${(number(name, value) / 1000).toFixed(6)}s`,
  bytes(name, value) {
    if (!types.isUint8Array(value)) throw mistyped(name, "a Uint8Array", value);
    return Buffer.from(value.buffer, value.byteOffset, value.byteLength).toString("base64");
  },
  timestamp(name, value) {
    if (!types.isDate(value)) throw mistyped(name, "a Date", value);
    return value.toISOString();
  },
};

/** The JSON value for a `type` of the schema. */
export function encode(type: string, value: unknown, name: string): unknown {
  const [encoder, range, values] = [ENCODERS[type], RANGES[type], ENUMS[type]];
  if (encoder) return encoder(name, value);
  if (range) return integer(name, value, range);
  if (!values) return encodeMessage(type, value, name, `${name}.`);
  const key = string(name, value);
  if (!Object.hasOwn(values, key)) throw notOneOf(name, Object.keys(values).slice(1), key);
  return values[key];
}

/** `sessionId` is for a request that has the field and leaves it empty. */
export function stringify(type: string, message: unknown, sessionId = ""): string {
  const fields = encodeMessage(type, message, "request", "");
  if (sessionId && MESSAGES[type]?.sessionId) fields.sessionId ||= sessionId;
  return JSON.stringify(fields);
}

function encodeMessage(type: string, message: unknown, ownName: string, prefix: string): Fields {
  if (!isObject(message)) throw mistyped(ownName, "an object", message);
  const known = MESSAGES[type] ?? {};
  const fields: Fields = {};
  const chosen = new Map<string, string>();
  for (const [key, value] of Object.entries(message)) {
    const [field, name] = [Object.hasOwn(known, key) && known[key], prefix + key];
    if (!field) throw new TypeError(`${name} is not a field of ${type}, which has ${Object.keys(known).join(", ")}`);
    if (value === undefined) continue;
    const [item, shape, oneof] = field;
    if (oneof && chosen.has(oneof)) throw new TypeError(`${chosen.get(oneof)} and ${name} cannot both be given`);
    chosen.set(oneof, name);
    if (shape === "list") {
      fields[key] = list(name, value).map((each, index) => encode(item, each, `${name}[${index}]`));
    } else if (shape === "map") {
      if (!isObject(value)) throw mistyped(name, "an object", value);
      fields[key] = mapValues(value, (each, inner) => encode(item, each, `${name}[${JSON.stringify(inner)}]`));
    } else {
      fields[key] = encode(item, value, name);
    }
  }
  return fields;
}

function mapValues(object: Fields, change: (value: unknown, key: string) => unknown): Fields {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));
}

const DECODERS: Record<string, (value: never) => unknown> = {
  string: (value = "" as never) => value,
  bool: (value) => value === true,
  bytes: (value) => Buffer.from(value ?? "", "base64"),
  duration: (value) => Number.parseFloat(value) * 1000,
  timestamp: (value) => new Date(value),
};

/** The JSON leaves defaults out, and the result has them. */
export function decode<T>(type: string, value: unknown): T {
  const [decoder, values, known] = [DECODERS[type], ENUMS[type], MESSAGES[type]];
  if (decoder) return decoder(value as never) as T;
  // A newer service may know more values.
  if (values) return (Object.keys(values).find((name) => values[name] === value) ?? "unspecified") as T;
  if (!known) return Number(value ?? 0) as T;
  const message: Fields = {};
  for (const [key, [item, shape]] of Object.entries(known)) {
    const field = (value as Fields)[key];
    if (shape === "list") message[key] = ((field ?? []) as unknown[]).map((each) => decode(item, each));
    else if (shape === "map") message[key] = mapValues((field ?? {}) as Fields, (each) => decode(item, each));
    else if (shape === "plain" || field !== undefined) message[key] = decode(item, field);
  }
  return message as T;
}
