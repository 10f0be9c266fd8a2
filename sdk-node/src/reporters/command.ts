// From the command that started a run to one that runs a single test.

import { escapePattern } from "./run.js";

/** A regular expression for the names of a test and its suites, as runners join them. */
export const exactly = (names: string[]): string => `^${escapePattern(names.join(" "))}$`;

/** Drops options with their values. `count` is how many each takes, unless "=" joins one to it. */
export function without(command: string[], options: string[], count = 1): string[] {
  let unwanted = 0;
  return command.filter((argument) => {
    const isOption = argument.startsWith("-");
    if (isOption) unwanted = options.includes(argument) ? count : 0;
    return isOption ? !options.includes(argument.split("=")[0] ?? "") : unwanted-- <= 0;
  });
}
