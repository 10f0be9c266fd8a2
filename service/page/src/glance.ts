// For a page that a WebDriver client drives: one portrait, with nothing left in the page.

import { portray } from "./portrait.ts";

declare const exchange: { target?: Element; answer: string };

exchange.answer = JSON.stringify(portray(0, exchange.target, [], []));
