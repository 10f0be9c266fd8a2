// Stays connected to the service, and answers its commands, which are a part of WebDriver BiDi.

import { api } from "./api.ts";
import { connect, type Line } from "./bridge.ts";
import { commands, endSession } from "./commands.ts";
import { Fault, sendEventsTo } from "./events.ts";
import { show, showLine, status } from "./status.ts";

const RETRY_PAUSE = 1000;
const KEEP_ALIVE = 15_000;

let line: Line | undefined;

async function answer(message: string): Promise<void> {
  const { id, method, params }: { id: number; method: string; params: never } = JSON.parse(message);
  const asker = line;
  try {
    const command = commands[method];
    if (!command) throw new Fault("unknown command", `the extension cannot do ${method}`);
    const result = (await command(params)) ?? {};
    asker?.send(JSON.stringify({ id, result }));
  } catch (error) {
    const code = error instanceof Fault ? error.code : "unknown error";
    asker?.send(JSON.stringify({ id, error: code, message: (error as Error).message }));
  }
}

async function stayConnected(): Promise<never> {
  for (; ; await new Promise((resolve) => setTimeout(resolve, RETRY_PAUSE))) {
    try {
      // The first command may come with the news that the line is open.
      const opening: Promise<Line> = connect((message) => void opening.then(() => answer(message)));
      line = await opening;
      showLine(line.kind);
      show("idle", "");
      await line.closed;
      line = undefined;
      showLine(undefined);
      await endSession();
      if (!["passed", "failed"].includes(status.state)) show("disconnected", "The service has gone.");
    } catch (error) {
      // A verdict stays up after a short-lived service has gone.
      if (!["passed", "failed"].includes(status.state)) show("disconnected", (error as Error).message);
    }
  }
}

sendEventsTo((message) => line?.send(message));
api.runtime.onMessage.addListener((message, _, reply) => {
  if (message === "status") reply(status);
});
// A call to the API keeps the script from being unloaded, and these start it again if it was.
setInterval(() => void api.runtime.getPlatformInfo(), KEEP_ALIVE);
void api.alarms.create("wake", { periodInMinutes: 0.5 });
api.alarms.onAlarm.addListener(() => {});
api.runtime.onStartup.addListener(() => {});
void endSession().then(stayConnected);
