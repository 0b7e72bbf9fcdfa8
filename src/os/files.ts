import {
  accessSync,
  close,
  closeSync,
  constants,
  createReadStream,
  existsSync,
  openSync,
  readFileSync,
  renameSync,
  type Stats,
  statSync,
  unlinkSync,
  writeFileSync,
} from "node:fs";
import { open, readFile, rename, stat, writeFile } from "node:fs/promises";
import { delimiter, dirname, join, resolve } from "node:path";
import { codeOf, Refusal } from "../contract/refusal.ts";

/** A FIFO that has taken a file's place is read as empty, where a plain read would wait for a writer for ever. */
export const WITHOUT_WAITING = { flag: constants.O_RDONLY | constants.O_NONBLOCK };

/** Readers see the old content or the new, never a part. */
export async function replaceFile(path: string, content: string, mode = 0o600): Promise<void> {
  await writeFile(`${path}.tmp`, content, { mode });
  await rename(`${path}.tmp`, path);
}

export function replaceFileSync(path: string, content: string): void {
  writeFileSync(`${path}.tmp`, content, { mode: 0o600 });
  freeingLater(path, () => renameSync(`${path}.tmp`, path));
}

/** The name is gone at once, if there was one. In a folder that has turned read-only it stays. */
export function removeFileSync(path: string): void {
  try {
    freeingLater(path, () => unlinkSync(path));
  } catch (error) {
    if (codeOf(error) !== "ENOENT" && !isReadOnly(error)) throw error;
  }
}

export function isReadOnly(error: unknown): boolean {
  return ["EROFS", "EACCES", "EPERM"].includes(codeOf(error) ?? "");
}

/**
 * Freeing a file's blocks can wait long for a busy disk. That falls to whoever closes it last, so it is held open while
 * it loses its name, and closed off the main thread.
 */
export function freeingLater(path: string, unname: () => void): void {
  let fd: number | undefined;
  try {
    if (existsSync(path)) fd = openSync(path, WITHOUT_WAITING.flag);
  } catch {
    // With no descriptor to spare, it is freed at once.
  }
  try {
    unname();
  } finally {
    if (fd !== undefined) close(fd, () => {});
  }
}

/** Resolves once the file and its name would outlast a power cut, or the file has been removed. */
export async function syncFile(path: string): Promise<void> {
  for (const entry of [path, dirname(path)]) {
    const file = await open(entry).catch((error) => (codeOf(error) === "ENOENT" ? null : Promise.reject(error)));
    await file?.sync().finally(() => file.close());
  }
}

/** Null if there is no such file. */
export function readIfThere(path: string): string | null {
  return existsSync(path) ? readWithoutWaiting(path).toString() : null;
}

function readWithoutWaiting(path: string): Buffer {
  const fd = openSync(path, WITHOUT_WAITING.flag);
  try {
    return readFileSync(fd);
  } finally {
    closeSync(fd);
  }
}

export async function readRange(path: string, start: number, end: number): Promise<Buffer> {
  const file = await open(path, "r");
  try {
    const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(end - start), 0, end - start, start);
    return buffer.subarray(0, bytesRead);
  } finally {
    await file.close();
  }
}

export function sizeOf(path: string): number {
  return statSync(path, { throwIfNoEntry: false })?.size ?? 0;
}

/**
 * Reads a file that a user wrote. Each way that this can fail has a message which says what to do. A pipe or a device is
 * refused, since reading one may never end.
 */
export async function readUserFile(path: string, limit: number, keepBom = false): Promise<string> {
  try {
    checkUserFile(path, await stat(path), limit);
    return decodeText(await readFile(path, WITHOUT_WAITING), path, keepBom);
  } catch (error) {
    throw unreadable(path, error);
  }
}

/** As `readUserFile`, for an edit that nothing may come between. */
export function readUserFileSync(path: string, limit: number, keepBom = false): string {
  try {
    checkUserFile(path, statSync(path), limit);
    return decodeText(readWithoutWaiting(path), path, keepBom);
  } catch (error) {
    throw unreadable(path, error);
  }
}

/** As `readUserFile`, for a command that can afford to wait for a pipe, such as the shell's `<(…)`. */
export async function readUserInput(path: string, limit: number, keepBom = false): Promise<string> {
  const chunks: Buffer[] = [];
  try {
    for await (const chunk of createReadStream(path, { end: limit })) chunks.push(chunk);
  } catch (error) {
    throw unreadable(path, error);
  }
  const bytes = Buffer.concat(chunks);
  checkSize(path, bytes.length, limit);
  return decodeText(bytes, path, keepBom);
}

function checkUserFile(path: string, stats: Stats, limit: number): void {
  if (!stats.isFile() && !stats.isDirectory())
    throw new Refusal(
      400,
      `Cannot read ${path}: it is a pipe, a socket or a device. Put its text in an ordinary file.`,
    );
  checkSize(path, stats.size, limit);
}

function checkSize(path: string, bytes: number, limit: number): void {
  if (bytes > limit) throw new Refusal(413, `${path} is over the limit of ${limit / 2 ** 20} MiB.`);
}

function unreadable(path: string, error: unknown): Refusal {
  if (error instanceof Refusal) return error;
  const why = { ENOENT: "there is no such file", EISDIR: "it is a folder", EACCES: "permission denied" };
  return new Refusal(400, `Cannot read ${path}: ${why[codeOf(error) as keyof typeof why] ?? codeOf(error)}.`);
}

export function decodeText(bytes: Uint8Array, name: string, keepBom = false): string {
  try {
    const text = new TextDecoder("utf-8", { fatal: true, ignoreBOM: keepBom }).decode(bytes);
    if (!text.includes("\0")) return text;
  } catch {
    // Refused below, like the NULs of UTF-16.
  }
  throw new Refusal(400, `${name} is not UTF-8 text. Save it again with the encoding UTF-8.`);
}

/** Looks a program up as a shell would. */
export function findProgram(program: string, path = "/usr/bin:/bin", cwd = "."): string | null {
  const candidates = program.includes("/") ? [program] : path.split(delimiter).map((dir) => join(dir, program));
  return candidates.map((candidate) => resolve(cwd, candidate)).find(isExecutable) ?? null;
}

/** The nearest folder at or above `dir` that holds `.git`. */
export function gitRoot(dir: string): string | null {
  if (existsSync(join(dir, ".git"))) return dir;
  return dirname(dir) === dir ? null : gitRoot(dirname(dir));
}

function isExecutable(path: string): boolean {
  try {
    if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return false;
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}
