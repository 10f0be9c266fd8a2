// What goes to the service unasked, and how a command fails.

let send: (message: string) => void = () => {};

export function sendEventsTo(sender: typeof send): void {
  send = sender;
}

export function emit(method: string, params: object): void {
  send(JSON.stringify({ method, params }));
}

export class Fault extends Error {
  /** One of WebDriver's. */
  readonly code: string;

  constructor(code: string, message: string) {
    super(message);
    this.code = code;
  }
}
