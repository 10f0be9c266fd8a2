// From the arguments that people write to the API's messages. A fault names its argument.

import { fileURLToPath } from "node:url";
import { types } from "node:util";
import type { Abortable } from "./channel.js";
import { encode, flag, type Init, integer, isObject, mistyped, notOneOf, number, string } from "./codec.js";
import type * as v1 from "./generated/v1.js";

export type Text = string | RegExp;
export type FilePath = string | URL;
export type Size = { width: number; height: number } | readonly [number, number];
export type Point = { x: number; y: number } | readonly [number, number];

export interface WaitOptions extends Abortable {
  /** In milliseconds. 0 is the longest wait that the service grants, an hour. */
  timeout?: number | undefined;
}

export interface ActionOptions extends WaitOptions {
  /** Also wait for the work that the action started, and say in the outcome what changed. */
  observe?: boolean;
}

export interface Emulation extends Omit<Init<v1.Emulation>, "viewport" | "geolocation" | "colorScheme"> {
  viewport?: Size;
  geolocation?: v1.Geolocation | readonly [latitude: number, longitude: number];
  colorScheme?: "light" | "dark" | "";
}

const LONGEST_WAIT = 3_600_000;

/** Refuses an option that is not among the space-separated `names`: a misspelt one would be ignored in silence. */
export function known<Options extends object>(options: Options, names: string): Options {
  if (!isObject(options)) throw mistyped("options", "an object", options);
  const stray = Object.keys(options).find((name) => !names.split(" ").includes(name));
  if (stray === undefined) return options;
  const alike = names.split(" ").find((name) => name.toLowerCase() === stray.toLowerCase());
  const advice = alike ? `write ${alike}` : `there are ${names.trim().replaceAll(" ", ", ")}`;
  throw new TypeError(`${stray} is not an option here; ${advice}`);
}

export function lookup<Value>(name: string, key: string, table: Readonly<Record<string, Value>>): Value {
  if (!Object.hasOwn(table, string(name, key))) throw notOneOf(name, Object.keys(table), key);
  return table[key] as Value;
}

export function filePath(name: string, path: FilePath): string {
  return path instanceof URL ? fileURLToPath(path) : string(name, path);
}

export function waitTime(timeout: number | undefined): number | undefined {
  if (timeout === undefined) return undefined;
  if (number("timeout", timeout) < 0) throw new RangeError(`timeout must not be negative, and is ${timeout}`);
  return Math.min(timeout || LONGEST_WAIT, LONGEST_WAIT);
}

/** An undefined `ignoreCase` leaves it to a pattern's own flag. */
export function textMatch(name: string, text: Text, partial = false, ignoreCase?: boolean): Init<v1.TextMatch> {
  if (ignoreCase !== undefined) flag("ignoreCase", ignoreCase);
  if (types.isRegExp(text)) {
    if (/[vy]/.test(text.flags)) throw new RangeError(`${name} cannot have the flags v and y`);
    const { source, multiline, dotAll } = text;
    return { text: source, regex: true, ignoreCase: ignoreCase ?? text.ignoreCase, multiline, dotAll };
  }
  if (typeof text !== "string") throw mistyped(name, "a string or a RegExp", text);
  return { text: string(name, text), partial, ignoreCase };
}

/** A part, in any case, unless `exact`. */
export function loosely(name: string, text: Text, exact = false): Init<v1.TextMatch> {
  const loose = !flag("exact", exact);
  return textMatch(name, text, loose, typeof text === "string" ? loose : undefined);
}

function pair<Pair>(name: string, value: unknown, type: string, keys: [string, string]): Pair | undefined {
  if (value === undefined) return undefined;
  const both = isObject(value) && Object.keys(value).length === 2 ? keys.map((key) => value[key]) : value;
  if (!Array.isArray(both) || both.length !== 2) throw new TypeError(`${name} must be { ${keys.join(", ")} }`);
  return Object.fromEntries(keys.map((key, index) => [key, encode(type, both[index], `${name}.${key}`)])) as Pair;
}

export const size = (name: string, value?: Size) => pair<v1.Size>(name, value, "uint32", ["width", "height"]);
export const point = (name: string, value?: Point) => pair<v1.Point>(name, value, "double", ["x", "y"]);

export const place = (name: string, value?: Point): Init<v1.Position> | undefined =>
  value === undefined ? undefined : { point: point(name, value) };
export const app = (name: string, path: FilePath): Init<v1.App> => ({
  location: path instanceof URL && path.protocol !== "file:" ? path.href : filePath(name, path),
});

export const EMULATION = "viewport device scale mobile userAgent locale timeZone geolocation colorScheme offline";

export function emulation({ viewport, geolocation, ...rest }: Emulation): Init<v1.Emulation> {
  const place = pair<v1.Geolocation>("geolocation", geolocation, "double", ["latitude", "longitude"]);
  return { ...rest, viewport: size("viewport", viewport), geolocation: place };
}

export function oneOrMore<Item>(value: Item | readonly Item[]): readonly Item[] {
  return Array.isArray(value) ? value : [value as Item];
}

export type Choice = string | { label: string } | { value: string } | { index: number };

export function choices(values: Choice | readonly Choice[]): { options: string[]; key?: v1.OptionKey } {
  const given = oneOrMore<unknown>(values).flatMap((value): [string, unknown][] =>
    isObject(value) ? Object.entries(known(value, "label value index")) : [["unspecified", value]],
  );
  const key = given[0]?.[0] as v1.OptionKey | undefined;
  if (given.length !== oneOrMore(values).length || given.some(([other]) => other !== key)) {
    throw new TypeError("values must all be strings, or all have the same one of label, value and index");
  }
  const text = (value: unknown) => (key === "index" ? `${integer("index", value)}` : string("values", value));
  return { options: given.map(([, value]) => text(value)), key };
}

export function toJson(name: string, value: unknown): string {
  // Left alone, JSON would turn these into null, {} or nothing.
  const faithful = (_: string, part: unknown) => {
    const isLost = typeof part === "function" || part instanceof Map || part instanceof Set || types.isRegExp(part);
    if (isLost || (typeof part === "number" && !Number.isFinite(part))) throw new TypeError(`it holds ${part}`);
    return part;
  };
  try {
    return JSON.stringify(value, faithful) ?? "";
  } catch (cause) {
    throw new TypeError(`${name} cannot be sent as JSON: ${(cause as Error).message}`, { cause });
  }
}

export function source(script: unknown): string {
  if (typeof script === "function") return `(${script})`;
  if (typeof script !== "string") throw mistyped("script", "a function or a string", script);
  return script;
}
