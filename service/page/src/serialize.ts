// Turns what a caller's script gave into plain data. It runs in the page's own world, where any built-in may have
// been replaced, so it leans on syntax.

const MAX_DEPTH = 64;

function plain(value: unknown, parents: unknown[]): unknown {
  if (value === undefined || value === null) return null;
  if (typeof value === "string" || typeof value === "boolean") return value;
  if (typeof value === "number") return value - value === 0 ? value : `${value}`;
  if (typeof value === "function") return `[function ${value.name}]`;
  if (typeof value !== "object") return value.toString();
  for (let index = 0; index < parents.length; index++) if (parents[index] === value) return "[circular]";
  if (parents.length >= MAX_DEPTH) return "[too deep]";

  const summary = summarize(value as Record<string, unknown>);
  if (summary !== undefined) return summary;
  parents[parents.length] = value;
  const result = items(value, parents) ?? fields(value, parents);
  parents.length--;
  return result;
}

/** For the objects whose fields are no use: windows, nodes, dates, URLs, errors and regular expressions. */
function summarize(object: Record<string, unknown>): unknown {
  if (object.window === object) return "[window]";
  const { nodeName, id, toJSON, getTime, searchParams, exec, stack } = object;
  if (typeof nodeName === "string" && typeof object.cloneNode === "function") {
    return `<${nodeName.toLowerCase()}${typeof id === "string" && id ? `#${id}` : ""}>`;
  }
  if (typeof toJSON === "function" && (typeof getTime === "function" || searchParams))
    return (object as unknown as Date).toJSON();
  return typeof exec === "function" || (typeof stack === "string" && `${object}` !== "[object Object]")
    ? `${object}`
    : undefined;
}

/** Undefined for what cannot be iterated. */
function items(list: object, parents: unknown[]): unknown[] | undefined {
  let all: unknown[];
  try {
    all = [...(list as Iterable<unknown>)];
  } catch {
    return undefined;
  }
  for (let index = 0; index < all.length; index++) all[index] = plain(all[index], parents);
  return all;
}

/** Inherited fields count, as those of a `DOMRect` are. */
function fields(object: object, parents: unknown[]): object {
  const result: Record<string, unknown> = { __proto__: null };
  for (const key in object) {
    const field = (object as Record<string, unknown>)[key];
    const isOnEveryObject = field === ({} as Record<string, unknown>)[key];
    if (!isOnEveryObject && field !== undefined && typeof field !== "function") result[key] = plain(field, parents);
  }
  return result;
}

// The service wraps this bundle in a function that declares these. An export would need `Object.defineProperty`.
declare const exchange: { result: unknown; calls: boolean; args: unknown[]; answer?: Promise<unknown> };

exchange.answer = (async ({ result, calls, args }) =>
  plain(await (calls && typeof result === "function" ? result(...args) : result), []))(exchange);
