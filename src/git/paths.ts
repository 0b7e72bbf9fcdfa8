// File names as git gives them. A name need not be UTF-8, so its other bytes are kept as lone surrogates.

import { isUtf8 } from "node:buffer";
import { createHash } from "node:crypto";
import { createReadStream, existsSync, realpathSync } from "node:fs";
import { lstat, readFile, readlink, rm, rmdir } from "node:fs/promises";
import { basename, dirname, join, relative, resolve } from "node:path";
import { WITHOUT_WAITING } from "../os/files.ts";

const SURROGATES = 0xdc00;

/** Splits the output of a git command that was given `-z`. */
export function splitFields(output: Buffer): string[] {
  const decode = (field: string) => {
    const bytes = Buffer.from(field, "latin1");
    if (isUtf8(bytes)) return bytes.toString();
    return String.fromCharCode(...Array.from(bytes, (byte) => (byte < 0x80 ? byte : SURROGATES + byte)));
  };
  const fields = isUtf8(output) ? output.toString().split("\0") : output.toString("latin1").split("\0").map(decode);
  return fields.slice(0, -1);
}

/** The input for a git command that was given `-z`. */
export function joinFields(fields: string[]): Buffer {
  return Buffer.concat(fields.map((field) => bytesOf(`${field}\0`)));
}

function bytesOf(text: string): Buffer {
  const parts = text.split(/([\udc80-\udcff])/u);
  return Buffer.concat(
    parts.map((part, at) => Buffer.from(at % 2 ? [part.charCodeAt(0) - SURROGATES] : Buffer.from(part))),
  );
}

/** Whether a name is UTF-8. */
export function isPlainText(path: string): boolean {
  return !/[\udc80-\udcff]/u.test(path);
}

export function onDisk(root: string, path: string): Buffer {
  return bytesOf(join(root, path));
}

export function statOf(root: string, path: string) {
  return lstat(onDisk(root, path)).catch(() => null);
}

/** Empty if there is no such file. */
export function textOf(root: string, path: string): Promise<string> {
  return readFile(onDisk(root, path), { ...WITHOUT_WAITING, encoding: "utf8" }).catch(() => "");
}

/** Resolves symbolic links, also in a path whose end does not exist. */
export function realPath(path: string): string {
  return existsSync(path) ? realpathSync.native(path) : join(realPath(dirname(resolve(path))), basename(path));
}

/** The path of `file` from `root`, or null if it is outside. */
export function pathFrom(root: string, file: string | undefined): string | null {
  const path = file === undefined ? ".." : relative(root, realPath(file));
  return path === ".." || path.startsWith("../") ? null : path;
}

export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(`${folder}/`);
}

/** Where `path` would be if the file or folder of the same name as `place`, which it is or is in, were at `place`. */
export function samePlaceIn(place: string, path: string): string | null {
  const names = path.split("/");
  const at = names.indexOf(basename(place));
  return at < 0 ? null : [place, ...names.slice(at + 1)].join("/");
}

/** Changes whenever a file's content, or its being executable, does. */
export async function digestOf(root: string, path: string): Promise<string> {
  const stat = await statOf(root, path);
  if (stat?.isSymbolicLink()) return `link ${await readlink(onDisk(root, path))}`;
  if (!stat?.isFile()) return stat ? "folder" : "deleted";
  const hash = createHash("sha1").update(String(stat.mode & 0o100));
  for await (const chunk of createReadStream(onDisk(root, path))) hash.update(chunk);
  return hash.digest("hex");
}

export async function digestsOf(root: string, paths: Iterable<string>): Promise<[string, string][]> {
  const digests: [string, string][] = [];
  for (const path of paths) digests.push([path, await digestOf(root, path)]);
  return digests;
}

/** Removes files, and the folders that this leaves empty. */
export async function removeFiles(root: string, paths: string[]): Promise<void> {
  for (const path of paths) {
    if ((await statOf(root, path))?.isDirectory() === false) await rm(onDisk(root, path));
    const removed = (dir: string) =>
      rmdir(onDisk(root, dir)).then(
        () => true,
        () => false,
      );
    for (let dir = dirname(path); dir !== "." && (await removed(dir)); ) dir = dirname(dir);
  }
}
