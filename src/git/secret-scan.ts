// Finds the secrets that a change adds. No file is held whole, however large it is.

import { createHash } from "node:crypto";
import { createReadStream, existsSync } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import type { Secrets } from "../secrets/secrets.ts";
import { describeObject, readObject } from "./cat-file.ts";
import { type Checkout, git, gitBytes, gitStream } from "./git.ts";
import { ABSENT, type Difference, entryAt, GITLINK } from "./trees.ts";

const LARGEST_HELD = 2 ** 20;
const BLOCK_BYTES = 2 ** 17;
const LFS_POINTER = /^version https:\/\/git-lfs\S+\noid sha256:((\w\w)(\w\w)\w+)\n/;

type Content = AsyncIterable<Buffer> | Buffer[];

interface Blob {
  id: string;
  path: string;
}

/** The files to which a change adds a secret, in their content or name. */
export async function secretsInChange(checkout: Checkout, secrets: Secrets, base: string, changed: Difference[]) {
  if (secrets.reach === 0) return [];
  const files = changed.filter(({ after }) => after.mode !== ABSENT && after.mode !== GITLINK);
  const named = files.filter(({ path, before }) => before.mode === ABSENT && secrets.mask(path) !== path);
  // A file that was only moved or copied adds nothing.
  const old = new Set(changed.map(({ before }) => before.id));
  const blobs = files.flatMap(({ after }) => (old.has(after.id) ? [] : after));
  return [...named.map(({ path }) => secrets.mask(path)), ...(await scan(checkout, secrets, base, blobs))];
}

/** The same for every version of every file in a range of commits, and for their messages. */
export async function secretsInCommits(checkout: Checkout, secrets: Secrets, base: string, range: string[]) {
  if (secrets.reach === 0) return [];
  const objects = (await git(checkout, ["rev-list", "--objects", ...range])).matchAll(/^(\w+) (.+)$/gm);
  const blobs = Array.from(objects, ([, id = "", path = ""]) => ({ id, path }));
  const log = ["log", "--no-show-signature", "--format=%B", "--name-only", "--no-renames", "--diff-filter=A", "-z"];
  const inLog = secrets.areIn(await gitBytes(checkout, [...log, ...range]));
  const inMessage = inLog || secrets.areIn(await gitBytes(checkout, ["rev-list", "--format=%B", ...range]));
  const files = await scan(checkout, secrets, base, blobs);
  return files.length === 0 && inMessage ? ["a commit's message or file names"] : files;
}

async function scan(checkout: Checkout, secrets: Secrets, base: string, objects: Blob[]): Promise<string[]> {
  const found: string[] = [];
  for (const { path, id } of objects) {
    const lines = await linesWithSecrets(await contentOf(checkout, id), secrets);
    if (lines.size === 0) continue;
    // A secret on a line that the file already had is not the task's doing.
    const before = await entryAt(checkout, base, path);
    for (const line of before ? await linesWithSecrets(await contentOf(checkout, before.id), secrets) : [])
      lines.delete(line);
    if (lines.size > 0) found.push(secrets.mask(path));
  }
  return found;
}

/** A digest of each line that holds a secret. */
async function linesWithSecrets(content: Content, secrets: Secrets): Promise<Set<string>> {
  const digests = new Set<string>();
  for await (const block of blocksOf(content, secrets.reach)) {
    if (!secrets.areIn(block)) continue;
    for (const line of block.toString("latin1").split(/\r?\n/))
      if (secrets.areIn(Buffer.from(line, "latin1"))) digests.add(createHash("sha1").update(line).digest("base64"));
  }
  return digests;
}

/** Cuts content into blocks of whole lines. A longer line than a block is cut into parts that share `overlap` bytes. */
async function* blocksOf(content: Content, overlap: number): AsyncGenerator<Buffer> {
  const size = BLOCK_BYTES + overlap;
  let pending = Buffer.alloc(0);
  for await (const chunk of content) {
    pending = Buffer.concat([pending, chunk]);
    while (pending.length > size) {
      const end = pending.lastIndexOf("\n", size - 1) + 1;
      yield pending.subarray(0, end || size);
      pending = pending.subarray(end || BLOCK_BYTES);
      // The watchdog shares this thread.
      await setImmediate();
    }
  }
  yield pending;
}

/** A large file is read as a stream. A folder has no content. */
async function contentOf(checkout: Checkout, id: string): Promise<Content> {
  const object = await describeObject(checkout, id);
  if (object?.type !== "blob") return [];
  if (object.size > LARGEST_HELD) return gitStream(checkout, ["cat-file", "blob", id]);
  return withLfsContent(checkout, (await readObject(checkout, id)).content);
}

/** For a file in Git LFS, the content that its pointer stands for. */
function withLfsContent({ commonDir }: Checkout, blob: Buffer): Content {
  const [, id, first = "", second = ""] = LFS_POINTER.exec(blob.toString("latin1", 0, 200)) ?? [];
  const file = id && join(commonDir, "lfs/objects", first, second, id);
  return file && existsSync(file) ? createReadStream(file) : [blob];
}
