// For a browser whose protocol can do all that a person can.

import { methods, start } from "./script.ts";

start(methods);
