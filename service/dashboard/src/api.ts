// The service, through gRPC-Web.

import { Code, ConnectError, createClient, type Interceptor } from "@connectrpc/connect";
import { createGrpcWebTransport } from "@connectrpc/connect-web";
import { FarmService } from "#api/farm";
import { SessionService } from "#api/session";
import { TraceService } from "#api/trace";

const TOKEN_KEY = "touchline.token";

/** Fires `refused` when the service wants another token, and `failed` with the message of an action that failed. */
export const service = new EventTarget();

export function setToken(token: string): void {
  localStorage.setItem(TOKEN_KEY, token.trim());
}

const withToken: Interceptor = (next) => (request) => {
  // A header takes nothing else, and a token has nothing else.
  request.header.set("authorization", `Bearer ${(localStorage.getItem(TOKEN_KEY) ?? "").replace(/[^!-~]/g, "?")}`);
  return next(request);
};

let missingReplicas = "";

/** Says once, and not at each poll, that a list is incomplete. */
const notingGaps: Interceptor = (next) => async (request) => {
  const response = await next(request);
  const names = response.stream
    ? undefined
    : (Reflect.get(response.message, "unreachableReplicas") as string[] | undefined);
  if (names && names.join(", ") !== missingReplicas) {
    missingReplicas = names.join(", ");
    const detail = missingReplicas && `Lists lack what is on ${missingReplicas}, which does not answer.`;
    service.dispatchEvent(new CustomEvent("failed", { detail }));
  }
  return response;
};

const baseUrl = new URL(".", location.href).href;
const transport = createGrpcWebTransport({ baseUrl, interceptors: [withToken, notingGaps] });
export const traces = createClient(TraceService, transport);
export const farm = createClient(FarmService, transport);
export const sessions = createClient(SessionService, transport);

export function messageOf(thrown: unknown): string {
  const error = ConnectError.from(thrown);
  if (error.code === Code.Unauthenticated) service.dispatchEvent(new Event("refused"));
  return error.cause instanceof TypeError ? "The service does not answer. Is it still running?" : error.rawMessage;
}

/** For what a button does. Its failure is shown, and gives undefined. */
export async function attempt<T>(work: Promise<T>): Promise<T | undefined> {
  try {
    return await work;
  } catch (error) {
    service.dispatchEvent(new CustomEvent("failed", { detail: messageOf(error) }));
    return undefined;
  }
}

export async function joined(chunks: AsyncIterable<{ chunk: Uint8Array }>, type = ""): Promise<Blob> {
  const parts: Uint8Array<ArrayBuffer>[] = [];
  for await (const { chunk } of chunks) parts.push(chunk as Uint8Array<ArrayBuffer>);
  return new Blob(parts, { type });
}

/** The items of one page after another, until there are `limit`. */
export async function paged<Page extends { nextPageToken: string }, Item>(
  list: (paging: { pageSize: number; pageToken: string }) => Promise<Page>,
  itemsOf: (page: Page) => Item[],
  limit = Number.POSITIVE_INFINITY,
): Promise<Item[]> {
  const items: Item[] = [];
  let pageToken = "";
  do {
    const page = await list({ pageSize: Math.min(1000, limit - items.length), pageToken });
    items.push(...itemsOf(page));
    pageToken = page.nextPageToken;
  } while (pageToken && items.length < limit);
  return items;
}

/** Never under the type that it came with, which a tab would show on this origin. */
export function download(content: Blob, name: string): void {
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
