import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { Secrets } from "../secrets/secrets.ts";
import { type Checkout, git, gitBytes, tryGit } from "./git.ts";
import { ABSENT, type Difference, GITLINK } from "./trees.ts";

const BATCH_BYTES = 32 * 2 ** 20;
const LFS_POINTER = /^version https:\/\/git-lfs\S+\noid sha256:((\w\w)(\w\w)\w+)\n/;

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
  const inLog = secrets.maskBytes(await gitBytes(checkout, [...log, ...range]));
  const inMessage = inLog || secrets.maskBytes(await gitBytes(checkout, ["rev-list", "--format=%B", ...range]));
  const files = await scan(checkout, secrets, base, blobs);
  return files.length === 0 && inMessage ? ["a commit's message or file names"] : files;
}

async function scan(checkout: Checkout, secrets: Secrets, base: string, objects: Blob[]): Promise<string[]> {
  const found: string[] = [];
  for await (const { path, content } of contentsOf(checkout, objects)) {
    if (!secrets.maskBytes(Buffer.from(content))) continue;
    // A secret on a line that the file already had is not the task's doing.
    const before = await withLfsContent(
      checkout,
      (await tryGit(checkout, ["cat-file", "blob", `${base}:${path}`])).stdout,
    );
    const old = new Set(linesOf(before));
    if (linesOf(content).some((line) => !old.has(line) && secrets.maskBytes(Buffer.from(line, "latin1"))))
      found.push(secrets.mask(path));
  }
  return found;
}

function linesOf(content: Buffer): string[] {
  return content.toString("latin1").split(/\r?\n/);
}

/** Reads the blobs among `objects`, a few megabytes at a time. */
async function* contentsOf(checkout: Checkout, objects: Blob[]) {
  if (objects.length === 0) return;
  const idsOf = (some: Blob[]) => ({ input: some.map(({ id }) => `${id}\n`).join("") });
  const kinds = (await git(checkout, ["cat-file", "--batch-check"], idsOf(objects))).split("\n");
  const waiting = objects.flatMap((object, at) => {
    const [, type, size] = kinds[at]?.split(" ") ?? [];
    return type === "blob" ? { ...object, size: Number(size) } : [];
  });
  while (waiting.length > 0) {
    let [count, bytes] = [0, 0];
    while (count < waiting.length && bytes < BATCH_BYTES) bytes += waiting[count++]?.size ?? 0;
    const batch = waiting.splice(0, count);
    const output = await gitBytes(checkout, ["cat-file", "--batch"], idsOf(batch));
    let at = 0;
    for (const { path, size } of batch) {
      const start = output.indexOf("\n", at) + 1;
      yield { path, content: await withLfsContent(checkout, output.subarray(start, start + size)) };
      at = start + size + 1;
    }
  }
}

/** For a file in Git LFS, the content that its pointer stands for. */
async function withLfsContent({ commonDir }: Checkout, blob: Buffer): Promise<Buffer> {
  const [, id, first = "", second = ""] = LFS_POINTER.exec(blob.toString("latin1", 0, 200)) ?? [];
  return id ? readFile(join(commonDir, "lfs/objects", first, second, id)).catch(() => blob) : blob;
}
