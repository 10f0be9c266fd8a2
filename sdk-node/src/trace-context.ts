/** The current OpenTelemetry span, found where its API registers itself, so that this package need not depend on it. */

interface SpanContext {
  traceId: string;
  spanId: string;
  traceFlags: number;
  traceState?: { serialize(): string };
}

interface Registered {
  context?: { active(): { getValue(key: symbol): { spanContext(): SpanContext } | undefined } };
}

const API = Symbol.for("opentelemetry.js.api.1");
const SPAN = Symbol.for("OpenTelemetry Context Key SPAN");

export function traceContext(): { traceparent?: string; tracestate?: string | undefined } {
  const registered: Registered | undefined = Reflect.get(globalThis, API);
  const span = registered?.context?.active().getValue(SPAN)?.spanContext();
  if (!span) return {};
  const flags = span.traceFlags.toString(16).padStart(2, "0");
  return { traceparent: `00-${span.traceId}-${span.spanId}-${flags}`, tracestate: span.traceState?.serialize() };
}
