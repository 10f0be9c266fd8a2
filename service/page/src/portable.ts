// For a browser behind WebDriver BiDi.

import { watchDepartures } from "./departure.ts";
import { onText, start } from "./script.ts";
import { portableMethods } from "./substitutes.ts";

/** The service wraps this bundle in a function that takes it. */
declare function sendNews(json: string): void;

start(portableMethods);
onText("news", sendNews);
watchDepartures((departure) => sendNews(JSON.stringify({ departure })));
