// In the page's own world, where the browser reports nothing: tells of the console, and of fetch and XHR.
// A page can forge all of it.

import { apply, spy, tell, wrap } from "./spying.ts";

const MAX_BODY = 65_536;
const { stringify } = JSON;

function print(value: unknown): string {
  if (typeof value !== "object" || value === null || value instanceof Error) return String(value);
  if (value instanceof Element) return `<${value.localName}>`;
  try {
    return stringify(value);
  } catch {
    return String(value);
  }
}

function watchConsole(): void {
  for (const method of ["debug", "log", "info", "warn", "error", "trace", "dir", "table"]) {
    spy(console, method, "value", (_, args) => tell({ console: { method, args: args.map(print) } }));
  }
  spy(console, "assert", "value", (_, [holds, ...args]) => {
    if (!holds) tell({ console: { method: "assert", args: ["Assertion failed", ...args.map(print)] } });
  });
  addEventListener("error", ({ error, message, filename, lineno }) =>
    tell({ thrown: { text: error ? print(error) : message, source: filename ? `${filename}:${lineno}` : "" } }),
  );
  addEventListener("unhandledrejection", ({ reason }) => tell({ thrown: { text: print(reason), source: "" } }));
}

let lastRequest = 0;

function noteSent(type: string, method: string, url: string, headers: Headers, body: unknown): number {
  const text = typeof body === "string" || body instanceof URLSearchParams ? `${body}`.slice(0, MAX_BODY) : "";
  const whole = new URL(url, document.baseURI).href;
  const id = ++lastRequest;
  tell({ sent: { id, type, method: method.toUpperCase(), url: whole, headers: [...headers], body: text } });
  return id;
}

/** Reading a copy shows when the body ends. A long one is let go, as the copy would hold all of it. */
async function textOf(response: Response): Promise<string | null> {
  const isText = /json|xml|text\/(?!event-stream)/.test(response.headers.get("content-type") ?? "");
  const reader = isText ? response.clone().body?.getReader() : undefined;
  if (!reader) return null;
  const decoder = new TextDecoder();
  for (let text = ""; text.length <= MAX_BODY; ) {
    const { done, value } = await reader.read();
    if (done) return text;
    text += decoder.decode(value, { stream: true });
  }
  void reader.cancel();
  return null;
}

function watchFetch(): void {
  wrap(window, "fetch", "value", (native, self, args) => {
    const answer = apply(native, self, args) as Promise<Response>;
    let id: number;
    try {
      const [input, init] = args as Parameters<typeof fetch>;
      const base = input instanceof Request ? input : { method: "GET", url: `${input}`, headers: undefined };
      id = noteSent(
        "fetch",
        init?.method ?? base.method,
        base.url,
        new Headers(init?.headers ?? base.headers),
        init?.body,
      );
    } catch {
      return answer;
    }
    const fail = (error: unknown) => tell({ ended: { id, failure: print(error), body: null } });
    // The page gets a promise of its own, so that a rejection which it ignores is still unhandled.
    return answer.then(
      (response) => {
        tell({ answered: { id, status: response.status, headers: [...response.headers] } });
        textOf(response).then((body) => tell({ ended: { id, failure: "", body } }), fail);
        return response;
      },
      (error) => {
        fail(error);
        throw error;
      },
    );
  });
}

function watchXhr(): void {
  const { prototype } = XMLHttpRequest;
  const opened = new WeakMap<object, [method: string, url: string, headers: Headers]>();
  spy(prototype, "open", "value", (self, [method, url]) =>
    opened.set(self as object, [`${method}`, `${url}`, new Headers()]),
  );
  spy(prototype, "setRequestHeader", "value", (self, [name, value]) =>
    opened.get(self as object)?.[2].append(`${name}`, `${value}`),
  );
  spy(prototype, "send", "value", (self, [sentBody]) => {
    const request = self as XMLHttpRequest;
    const start = opened.get(request);
    if (!start) return;
    const id = noteSent("xhr", ...start, sentBody);
    const end = () => {
      if (request.readyState !== XMLHttpRequest.DONE) return;
      request.removeEventListener("readystatechange", end, true);
      const { status, responseType } = request;
      const lines = [...request.getAllResponseHeaders().matchAll(/^(.+?): (.*)$/gm)];
      if (status) tell({ answered: { id, status, headers: lines.map(([, name = "", value = ""]) => [name, value]) } });
      const isKept = status && ["", "text"].includes(responseType) && request.responseText.length <= MAX_BODY;
      tell({ ended: { id, failure: status ? "" : "the request failed", body: isKept ? request.responseText : null } });
    };
    // This comes before the page's load handlers, which may answer a caller or use the request again.
    request.addEventListener("readystatechange", end, true);
    end();
  });
}

export function witness(): void {
  watchConsole();
  watchFetch();
  watchXhr();
}
