// What the page logged and did, and what the test printed.

import { html } from "lit";
import { ConsoleLevel, type Event } from "#api/events";
import { duration, fileName, mentions } from "../../format.ts";
import { empty } from "../../parts.ts";
import { duringStep, type Panel, type View } from "./panel.ts";

interface Line {
  timeMs: number;
  text: string;
  source: string;
  tone: string;
}

function describe({ kind }: Event): Omit<Line, "timeMs"> | undefined {
  const note = (text: string, tone = "muted") => ({ text, source: "browser", tone });
  switch (kind.case) {
    case "console": {
      const { text, source, level } = kind.value;
      return {
        text,
        source: fileName(source.replace(/\/(?=:\d+$)/, "")),
        tone: level === ConsoleLevel.ERROR ? "failed" : level === ConsoleLevel.WARNING ? "warning" : "",
      };
    }
    case "pageLoaded":
      return note(`Loaded ${kind.value.url} in ${duration(kind.value.loadMs)}`);
    case "dialog":
      return note(`${kind.value.kind} dialog: ${kind.value.message}`);
    case "tabOpened":
      return note(`Tab opened: ${kind.value.url}`);
    case "tabClosed":
      return note(`Tab closed: ${kind.value.url}`);
    case "tabCrashed":
      return note("The tab crashed", "failed");
    case "download":
      return note(`Download: ${kind.value.fileName}`);
    default:
      return undefined;
  }
}

export const consoleLines = ({ model, search, remember }: View): Line[] =>
  remember(consoleLines, () => {
    const fromPage = model.events.flatMap((event) => {
      const line = describe(event);
      return line ? [{ ...line, timeMs: event.timeMs }] : [];
    });
    const fromTest = model.output.map(({ timeMs, text, stream }) => ({
      timeMs,
      text: text.trimEnd(),
      source: `test ${stream}`,
      tone: "",
    }));
    return [...fromPage, ...fromTest].filter(({ text, source }) => mentions(search, text, source));
  });

export const consolePanel: Panel = (view) => {
  const row = ({ timeMs, text, source, tone }: Line) =>
    html`<div class="line ${duringStep(view, timeMs)}">
      <span class="number">${duration(timeMs)}</span><pre class="grow ${tone}">${text}</pre><span class="source number cut">${source}</span>
    </div>`;
  const lines = consoleLines(view);
  return lines.length > 0
    ? html`<lit-virtualizer scroller .items=${lines} .renderItem=${row}></lit-virtualizer>`
    : empty("No messages");
};
