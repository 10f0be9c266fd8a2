// Carries typed messages over the native connection.

import { describeCaller } from "./caller.js";
import { decode, stringify } from "./codec.js";
import { type Connection, finish, type NativeStream } from "./native.js";

export interface Abortable {
  /** Gives the call up, which then rejects with the signal's reason. */
  signal?: AbortSignal | undefined;
}

export type Rpc = [method: string, request: string, response: string];

/** What the service sends, as it comes. Leaving a `for await`, or disposing of the stream, ends its RPC. */
export class Stream<Item> implements AsyncIterableIterator<Item>, AsyncDisposable {
  /** @internal */
  constructor(
    private readonly source: NativeStream,
    private readonly read: (fields: unknown) => Item,
    private readonly signal?: AbortSignal,
    private readonly wait?: number,
  ) {}

  /** @internal */
  select<Picked>(pick: (item: Item) => Picked, wait?: number): Stream<Picked> {
    return new Stream(this.source, (fields) => pick(this.read(fields)), this.signal, wait);
  }

  async next(): Promise<IteratorResult<Item, undefined>> {
    try {
      const fields = await finish(this.source.next(this.wait && Math.ceil(this.wait)), this.signal);
      return fields === null ? { done: true, value: undefined } : { done: false, value: this.read(fields) };
    } finally {
      if (this.signal?.aborted) this.close();
    }
  }

  /**
   * The next item, or undefined at the end. The wait does not keep the process alive.
   * @internal
   */
  async nextUnreferenced(): Promise<Item | undefined> {
    const job = this.source.next();
    const [succeeded, json] = await new Promise<[boolean, string]>((resolve) => job.startUnreferenced(resolve));
    const fields = succeeded ? JSON.parse(json) : null;
    return fields === null ? undefined : this.read(fields);
  }

  async return(): Promise<IteratorResult<Item, undefined>> {
    this.close();
    return { done: true, value: undefined };
  }

  close(): void {
    this.source.cancel();
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.close();
  }
}

type Requests = Iterable<unknown> | AsyncIterable<unknown>;

export class Channel {
  constructor(
    private readonly connection: Connection,
    private readonly sessionId = "",
  ) {}

  async call<Response>([method, takes, gives]: Rpc, request: unknown, { signal }: Abortable = {}): Promise<Response> {
    const job = this.connection.call(method, stringify(takes, request, this.sessionId), describeCaller());
    return decode(gives, await finish(job, signal));
  }

  async stream<Response>(rpc: Rpc, request: unknown, { signal }: Abortable = {}): Promise<Stream<Response>> {
    return new Stream(await this.start(rpc, [request], signal), (fields) => decode<Response>(rpc[2], fields), signal);
  }

  async send<Response>(rpc: Rpc, requests: Requests, { signal }: Abortable = {}): Promise<Response> {
    const source = await this.start(rpc, requests, signal);
    return decode(rpc[2], await finish(source.next(), signal));
  }

  /** Writes the chunks of a stream to a file, whole or not at all. Gives the rest of the first response. */
  async save<Response>(
    [method, takes, gives]: Rpc,
    request: unknown,
    path: string,
    signal?: AbortSignal,
  ): Promise<Response> {
    const job = this.connection.save(method, stringify(takes, request, this.sessionId), describeCaller(), path);
    return decode(gives, await finish(job, signal));
  }

  private async start([method, takes]: Rpc, requests: Requests, signal?: AbortSignal): Promise<NativeStream> {
    const source = this.connection.stream(method);
    try {
      for await (const request of requests)
        await finish(source.send(stringify(takes, request, this.sessionId)), signal);
      await finish(source.end(), signal);
      return source;
    } catch (error) {
      source.cancel();
      throw error;
    }
  }
}
