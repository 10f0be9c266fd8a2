// The way to the service. Each side proves that it knows the secret without sending it, so neither a web page nor
// another program that has taken the port can stand in for the other.

import { api } from "./api.ts";

export interface Line {
  kind: "WebSocket" | "HTTP polling";
  send(message: string): void;
  closed: Promise<void>;
}

interface Pairing {
  port: number;
  secret: string;
}

const SOCKET_TIME = 3000;

async function proof(secret: string, text: string): Promise<string> {
  const bytes = (of: string) => new TextEncoder().encode(of);
  const key = await crypto.subtle.importKey("raw", bytes(secret), { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
  const signature = new Uint8Array(await crypto.subtle.sign("HMAC", key, bytes(text)));
  return [...signature].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}

async function post<T>(url: string, body: unknown = null): Promise<T> {
  const response = await fetch(url, { method: "POST", body: JSON.stringify(body), credentials: "omit" });
  if (!response.ok) throw new Error(await response.text());
  return (await response.json()).value;
}

/** Gives the query that opens one line. */
async function pair({ port, secret }: Pairing): Promise<string> {
  const nonce = crypto.randomUUID();
  const reply = await post<{ proof: string; challenge: string }>(`http://127.0.0.1:${port}/pair?nonce=${nonce}`).catch(
    (error) => {
      throw error instanceof TypeError ? new Error(`No session has been opened on port ${port}.`) : error;
    },
  );
  if (reply.proof !== (await proof(secret, `service ${nonce}`))) {
    throw new Error(`Port ${port} is not paired with this copy. Run "touchline extension write" again, and reload it.`);
  }
  const ticket = await proof(secret, `extension ${reply.challenge}`);
  return `${new URLSearchParams({ ticket, agent: navigator.userAgent })}`;
}

function openSocket(url: string, hear: (message: string) => void): Promise<Line> {
  const socket = new WebSocket(url);
  const closed = new Promise<void>((resolve) => {
    // One that a policy forbids is never closed.
    for (const type of ["close", "error"]) socket.addEventListener(type, () => resolve());
  });
  const giveUp = setTimeout(() => socket.close(), SOCKET_TIME);
  socket.onmessage = ({ data }) => hear(data);
  return new Promise((resolve, reject) => {
    socket.onopen = () => {
      clearTimeout(giveUp);
      resolve({ kind: "WebSocket", send: (message) => socket.send(message), closed });
    };
    void closed.then(reject);
  });
}

async function openPolling(base: string, query: string, hear: (message: string) => void): Promise<Line> {
  await post(`${base}/open?${query}`);
  const outbox: string[] = [];
  const lost = new AbortController();
  let sending = Promise.resolve();
  const flush = async () => {
    if (outbox.length > 0) await post(`${base}/send?${query}`, outbox.splice(0)).catch(() => lost.abort());
  };
  const poll = async () => {
    while (!lost.signal.aborted) (await post<string[]>(`${base}/poll?${query}`)).forEach(hear);
  };
  const send = (message: string) => {
    outbox.push(message);
    sending = sending.then(flush);
  };
  return { kind: "HTTP polling", send, closed: poll().catch(() => {}) };
}

export async function connect(hear: (message: string) => void): Promise<Line> {
  const pairing: Pairing = await (await fetch(api.runtime.getURL("pairing.json"))).json();
  const [host, query] = [`127.0.0.1:${pairing.port}`, await pair(pairing)];
  try {
    return await openSocket(`ws://${host}/socket?${query}`, hear);
  } catch {
    return await openPolling(`http://${host}`, await pair(pairing), hear);
  }
}
