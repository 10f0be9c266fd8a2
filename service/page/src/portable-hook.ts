// For the page's own world under WebDriver BiDi, after `portable.ts`.

import "./hook.ts";
import { watchChoosers } from "./choosers.ts";

watchChoosers(() => true);
