// What scenarios use beside the SDK, as in helpers.py, and Python's built-ins that they call.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";

export const html = (markup) => `/html?markup=${encodeURIComponent(markup)}`;
export const read = (path) => readFileSync(path, "latin1");
export const len = (value) => value.length;
export const range = (length) => Array(length).keys();
export const str = (error) => error.message;
export const next = async (stream) => (await stream.next()).value;

export function write(path, text) {
  writeFileSync(path, text);
  return path;
}

export async function raises(kind, text, work) {
  const wanted = /^\w+$/.test(text) ? text.replace(/_(.)/g, (_, letter) => letter.toUpperCase()) : text;
  const value = await work().then(
    () => assert.fail(`no ${kind.name} was thrown`),
    (error) => error,
  );
  if (!(value instanceof kind && value.message.includes(wanted))) throw value;
  return { value };
}

/** Node runs the scenarios on Chromium, which has them all. */
export function needs(page, capability) {
  assert.ok(page.info.capabilities.includes(capability), capability);
}
