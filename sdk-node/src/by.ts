// Selectors in the phones' own languages, for `locator`. Whatever a text holds, it stays text.

import { known } from "./arguments.js";
import { flag, integer, isObject, mistyped, string } from "./codec.js";

export interface AndroidQuery {
  text?: string;
  textContains?: string;
  description?: string;
  descriptionContains?: string;
  resourceId?: string;
  className?: string;
}

export interface IosNames {
  name?: string | undefined;
  label?: string | undefined;
  value?: string | undefined;
}

export interface IosQuery extends IosNames {
  /** "Button" will do for "XCUIElementTypeButton". */
  type?: string;
  labelContains?: string;
  enabled?: boolean;
  visible?: boolean;
}

const PREDICATE_ESCAPES: Record<string, string> = { "\n": "n", "\r": "r", "\t": "t" };

/** The content description on Android, and the name on iOS. */
export function accessibilityId(name: string): string {
  return `~${string("name", name)}`;
}

/** With or without "package:id/". */
export function resourceId(name: string): string {
  return `id=${string("name", name)}`;
}

/** A UiSelector for the elements that have all of these. */
export function android(query: AndroidQuery): string {
  known(query, "text textContains description descriptionContains resourceId className");
  const calls = given(query).map(([method, value]) => `.${method}(${javaLiteral(method, value)})`);
  return `android=new UiSelector()${some("android", calls).join("")}`;
}

/** A predicate for the elements that have all of these. */
export function ios(query: IosQuery): string {
  const { type, name, label, value, labelContains, enabled, visible } = known(
    query,
    "type name label labelContains value enabled visible",
  );
  const all = [
    ...conditions({ type: type && elementType(type), name, label, value }),
    ...given({ labelContains }).map(([key, part]) => `label CONTAINS ${predicateLiteral(key, part)}`),
    ...given({ enabled, visible }).map(([key, state]) => `${key} == ${Number(flag(key, state))}`),
  ];
  return `-ios predicate string:${some("ios", all).join(" AND ")}`;
}

/** The elements of a type, at any depth. `index` counts from 0, or from the end when negative. */
export function iosClassChain(type: string, query: IosNames & { index?: number } = {}): string {
  const { name, label, value, index } = known(query, "name label value index");
  const condition = conditions({ name, label, value }).join(" AND ").replaceAll("`", "``");
  const place = index === undefined ? "" : `[${integer("index", index, [-(2 ** 31), 2 ** 31]) + Number(index >= 0)}]`;
  return `-ios class chain:**/${elementType(type)}${condition && `[\`${condition}\`]`}${place}`;
}

/** The elements of a tag, at any depth, whose attributes have these values. */
export function xpath(tag = "*", attributes: Readonly<Record<string, string>> = {}): string {
  if (!isObject(attributes)) throw mistyped("attributes", "an object", attributes);
  const test = ([key, value]: [string, unknown]) =>
    `[@${plainName("an attribute", key)}=${xpathLiteral(string(key, value))}]`;
  return `//${tag === "*" ? tag : plainName("tag", tag)}${Object.entries(attributes).map(test).join("")}`;
}

function given(values: object): [string, unknown][] {
  return Object.entries(values).filter(([, value]) => value !== undefined);
}

function some(builder: string, parts: string[]): string[] {
  if (parts.length === 0) throw new TypeError(`${builder}() needs at least one condition`);
  return parts;
}

function plainName(what: string, name: string): string {
  if (/^[A-Za-z_][\w.-]*$/.test(string(what, name))) return name;
  throw new RangeError(`${what} must be a plain name, not ${JSON.stringify(name)}`);
}

function elementType(name: string): string {
  return `XCUIElementType${plainName("type", name).replace(/^XCUIElementType/, "")}`;
}

function conditions(values: object): string[] {
  return given(values).map(([key, value]) => `${key} == ${predicateLiteral(key, value)}`);
}

function predicateLiteral(name: string, text: unknown): string {
  return `"${string(name, text).replace(/[\\"\n\r\t]/g, (sign) => `\\${PREDICATE_ESCAPES[sign] ?? sign}`)}"`;
}

function javaLiteral(name: string, value: unknown): string {
  const text = string(name, value);
  if (text.includes("\\")) throw new RangeError(`${name} has a backslash, which a UiSelector cannot hold; use xpath`);
  return `"${text.replaceAll('"', '\\"')}"`;
}

function xpathLiteral(text: string): string {
  if (!text.includes('"')) return `"${text}"`;
  return text.includes("'") ? `concat("${text.replaceAll('"', `", '"', "`)}")` : `'${text}'`;
}
