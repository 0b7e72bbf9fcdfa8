import { accessSync, constants, existsSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { open, rename, writeFile } from "node:fs/promises";
import { delimiter, dirname, join, resolve } from "node:path";
import { codeOf, Refusal } from "../contract/refusal.ts";

/** Readers see the old content or the new, never a part. */
export async function replaceFile(path: string, content: string, mode = 0o600): Promise<void> {
  await writeFile(`${path}.tmp`, content, { mode });
  await rename(`${path}.tmp`, path);
}

export function replaceFileSync(path: string, content: string): void {
  writeFileSync(`${path}.tmp`, content, { mode: 0o600 });
  renameSync(`${path}.tmp`, path);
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
  return existsSync(path) ? readFileSync(path, "utf8") : null;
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

/** Reads a file that a user wrote. Each way that this can fail has a message which says what to do. */
export function readUserFile(path: string, limit: number, keepBom = false): string {
  try {
    if (statSync(path).size > limit) throw new Refusal(413, `${path} is over the limit of ${limit / 2 ** 20} MiB.`);
    return decodeText(readFileSync(path), path, keepBom);
  } catch (error) {
    if (error instanceof Refusal) throw error;
    const why = { ENOENT: "there is no such file", EISDIR: "it is a folder", EACCES: "permission denied" };
    throw new Refusal(400, `Cannot read ${path}: ${why[codeOf(error) as keyof typeof why] ?? codeOf(error)}.`);
  }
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
