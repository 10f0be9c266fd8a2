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

  const kind = {}.toString.call(value);
  if (kind === "[object Window]") return "[window]";
  if (kind === "[object Date]") return (value as Date).toJSON();
  if (kind === "[object RegExp]" || kind === "[object Error]" || kind === "[object URL]") return `${value}`;
  if (kind !== "[object Object]" && "nodeType" in value) {
    const { nodeName, id } = value as Element;
    return `<${nodeName.toLowerCase()}${id ? `#${id}` : ""}>`;
  }
  parents[parents.length] = value;
  const result = Symbol.iterator in value ? items(value as Iterable<unknown>, parents) : fields(value, parents);
  parents.length--;
  return result;
}

function items(list: Iterable<unknown>, parents: unknown[]): unknown[] {
  const result: unknown[] = [];
  for (const item of list) result[result.length] = plain(item, parents);
  return result;
}

/** Inherited fields count, as those of a `DOMRect` are. */
function fields(object: object, parents: unknown[]): object {
  const result: Record<string, unknown> = { __proto__: null };
  for (const key in object) {
    const field = (object as Record<string, unknown>)[key];
    if (field !== undefined && typeof field !== "function") result[key] = plain(field, parents);
  }
  return result;
}

// The service wraps this bundle in a function that declares these. An export would need `Object.defineProperty`.
declare const exchange: { result: unknown; args: unknown[]; answer?: Promise<unknown> };

exchange.answer = (async ({ result, args }) =>
  plain(await (typeof result === "function" ? result(...args) : result), []))(exchange);
