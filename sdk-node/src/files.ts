// Local files, to and from messages.

import { createReadStream } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { basename, dirname, extname } from "node:path";
import { types } from "node:util";
import { type FilePath, filePath } from "./arguments.js";
import { decode, type Init, integer, isObject, mistyped, string } from "./codec.js";
import type * as v1 from "./generated/v1.js";
import { addon, finish } from "./native.js";

export type File = FilePath | { name: string; buffer: Uint8Array };
export type Login = FilePath | Init<v1.StorageState>;

const CHUNK_BYTES = 256 << 10;
const JPEG_QUALITY = 80;
/** Those that the dashboard shows. */
const MIME_TYPES: Record<string, string> = {
  ".png": "image/png",
  ".jpg": "image/jpeg",
  ".jpeg": "image/jpeg",
  ".json": "application/json",
  ".txt": "text/plain",
};

const isPath = (value: unknown): value is FilePath => !isObject(value) || value instanceof URL;

export async function* pieces(file: File): AsyncIterable<Init<v1.StageFileRequest>> {
  if (isPath(file)) {
    const path = filePath("files", file);
    yield { name: basename(path) };
    for await (const chunk of createReadStream(path, { highWaterMark: CHUNK_BYTES })) yield { chunk };
    return;
  }
  if (!types.isUint8Array(file.buffer)) throw mistyped("a file's buffer", "a Uint8Array", file.buffer);
  yield { name: string("a file's name", file.name) };
  for (let at = 0; at < file.buffer.length; at += CHUNK_BYTES)
    yield { chunk: file.buffer.subarray(at, at + CHUNK_BYTES) };
}

export function attachment(name: string, body: string | Uint8Array, mimeType?: string): Init<v1.Attachment> {
  const isText = typeof body === "string";
  if (!isText && !types.isUint8Array(body)) throw mistyped("body", "a string or a Uint8Array", body);
  const guess =
    MIME_TYPES[extname(string("name", name)).toLowerCase()] ?? (isText ? "text/plain" : "application/octet-stream");
  return { name, body: { mimeType: mimeType ?? guess, content: isText ? Buffer.from(body) : body } };
}

/** 0 for a PNG. */
export function jpegQuality(path: FilePath | undefined, quality: number | undefined): number {
  const ending = path === undefined ? "" : extname(filePath("path", path)).toLowerCase();
  if (quality === undefined) return [".jpg", ".jpeg"].includes(ending) ? JPEG_QUALITY : 0;
  if (ending === ".png") throw new RangeError("quality is for a JPEG, and the path ends in .png");
  return integer("quality", quality, [1, 100]);
}

export async function saved(content: Uint8Array, path: FilePath | undefined): Promise<Buffer> {
  if (path !== undefined) {
    await mkdir(dirname(filePath("path", path)), { recursive: true });
    await writeFile(path, content);
  }
  return Buffer.from(content.buffer, content.byteOffset, content.byteLength);
}

export async function readLogin(name: string, login: Login, signal?: AbortSignal): Promise<Init<v1.StorageState>> {
  return isPath(login) ? decode("StorageState", await finish(addon.loadLogin(filePath(name, login)), signal)) : login;
}
