// What all of Touchline's errors share.

export interface Details {
  log?: string[];
  inputSent?: boolean;
  metadata?: Record<string, string>;
}

/** A failed call. Each reason has its subclass. */
export class TouchlineError extends Error {
  static readonly reason: string = "UNSPECIFIED";

  readonly reason: string;
  /** What was waited for, oldest first. */
  readonly log: string[];
  /** Whether the UI may have acted on input. If not, the call is safe to repeat. */
  readonly inputSent: boolean;
  readonly metadata: Record<string, string>;

  constructor(message: string, { log = [], inputSent = false, metadata = {} }: Details = {}) {
    const steps = log.filter((step) => !message.startsWith(step)).map((step) => `\n  - ${step}`);
    super(steps.length > 0 ? `${message}\nWhile waiting:${steps.join("")}` : message);
    this.reason = new.target.reason;
    this.log = log;
    this.inputSent = inputSent;
    this.metadata = metadata;
  }

  override get name(): string {
    return this.constructor.name;
  }
}
