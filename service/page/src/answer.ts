// As `serialize.ts`, but gives JSON text. The page may have replaced `JSON.stringify`, or given arrays a `toJSON`.

import "./serialize.ts";

const escaped = (character: string) => `\\u${(0x10000 + character.charCodeAt(0)).toString(16).slice(1)}`;

function encode(value: unknown): string {
  if (typeof value === "string") return `"${value.replace(/["\\]|[^ -\uffff]/g, escaped)}"`;
  if (typeof value !== "object" || value === null) return `${value}`;
  let text = "";
  if (value instanceof ([].constructor as ArrayConstructor)) {
    for (let index = 0; index < value.length; index++) text += `,${encode(value[index])}`;
    return `[${text.slice(1)}]`;
  }
  for (const key in value) text += `,${encode(key)}:${encode((value as Record<string, unknown>)[key])}`;
  return `{${text.slice(1)}}`;
}

declare const exchange: { answer: Promise<unknown> };

exchange.answer = (async (answer) => encode(await answer))(exchange.answer);
