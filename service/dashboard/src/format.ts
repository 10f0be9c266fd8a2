// Numbers and times in words.

import { type Duration, type Timestamp, timestampDate } from "@bufbuild/protobuf/wkt";

export const millis = (time: Duration | undefined): number =>
  time ? Number(time.seconds) * 1000 + time.nanos / 1e6 : 0;

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  const seconds = Math.round(ms / 1000);
  return seconds < 60 ? `${(ms / 1000).toFixed(1)} s` : `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

export function size(bytes: number | bigint): string {
  const count = Number(bytes);
  return count < 1000
    ? `${count} B`
    : count < 1e6
      ? `${(count / 1e3).toFixed(1)} kB`
      : `${(count / 1e6).toFixed(1)} MB`;
}

export const moment = (time: Timestamp | undefined): string =>
  time ? timestampDate(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" }) : "";

export function ago(time: Timestamp | undefined): string {
  const minutes = time ? Math.floor((Date.now() - timestampDate(time).getTime()) / 60_000) : 0;
  if (minutes < 1) return "just now";
  return minutes < 60 ? `${minutes} min ago` : minutes < 24 * 60 ? `${Math.floor(minutes / 60)} h ago` : moment(time);
}

export const counted = (count: number, noun: string): string =>
  `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;

export const fileName = (path: string): string => path.split(/[\\/]/).at(-1) ?? "";

export function prettyJson(text: string): string {
  try {
    return JSON.stringify(JSON.parse(text), null, 2);
  } catch {
    return text;
  }
}

/** Whether any of `texts` contains `wanted`, in any case. */
export const mentions = (wanted: string, ...texts: (string | undefined)[]): boolean =>
  !wanted || texts.join(" ").toLowerCase().includes(wanted.toLowerCase());
