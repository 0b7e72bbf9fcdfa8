// Looks up names and reads objects through a `git cat-file` that is kept for a moment. An answer from it takes a tenth of the
// time that a new git does. It reads refs afresh for each question, so it sees what other programs have done.

import { basename, dirname, join } from "node:path";
import { execa } from "execa";
import pLimit from "p-limit";
import { checkRoomToSpawn, despiteShortage } from "../os/shortage.ts";
import { type Checkout, commandFor, complaint, QUERY_TIMEOUT_MS } from "./git.ts";
import { IDLE_MS } from "./launcher.ts";

export interface ObjectInfo {
  id: string;
  type: string;
  size: number;
}

type Mode = "--batch" | "--batch-check";

/** What a repository can look up for any of its linked worktrees. Other names, such as MERGE_HEAD, may be one worktree's own. */
const SHARED = /^(HEAD\b|refs\/(heads|remotes|unwedge)\/|[0-9a-f]{40})/;

/** By their mode, repository and variables. */
const readers = new Map<string, Reader>();

/** Null if there is no such object. */
export async function describeObject(checkout: Checkout, revision: string): Promise<ObjectInfo | null> {
  return lookUp(checkout, "--batch-check", revision);
}

/** Null if there is no such object. */
export async function idOf(checkout: Checkout, revision: string): Promise<string | null> {
  return (await describeObject(checkout, revision))?.id ?? null;
}

export async function requireId(checkout: Checkout, revision: string): Promise<string> {
  return (await idOf(checkout, revision)) ?? missing(checkout, revision);
}

/** It holds the whole of the object. `gitStream` is for one that may be large. */
export async function readObject(checkout: Checkout, revision: string): Promise<ObjectInfo & { content: Buffer }> {
  return (await lookUp(checkout, "--batch", revision)) ?? missing(checkout, revision);
}

function missing({ root }: Checkout, revision: string): never {
  throw new Error(`git has no ${revision} in ${root}`);
}

/** All of a repository's linked worktrees share one reader. */
async function lookUp(checkout: Checkout, mode: Mode, revision: string) {
  if (revision.includes("\n")) return null;
  const { gitDir, commonDir, env } = checkout;
  const isShared = dirname(gitDir) === join(commonDir, "worktrees") && SHARED.test(revision);
  const repository = isShared ? { ...checkout, gitDir: commonDir } : checkout;
  const name = isShared && revision.startsWith("HEAD") ? `worktrees/${basename(gitDir)}/${revision}` : revision;
  const key = JSON.stringify([mode, repository.gitDir, env]);
  return despiteShortage(() => {
    const reader = readers.get(key) ?? new Reader(repository, mode, () => readers.delete(key));
    readers.set(key, reader);
    return reader.ask(name);
  });
}

class Reader {
  readonly #git;
  readonly #output: AsyncIterator<Buffer>;
  readonly #hasContent: boolean;
  readonly #forget: () => void;
  readonly #inTurn = pLimit(1);
  #unread: Buffer = Buffer.alloc(0);
  /** Ends it, if it is idle or takes too long. */
  #timer: NodeJS.Timeout | undefined;
  #hasEnded = false;

  constructor(checkout: Checkout, mode: Mode, forget: () => void) {
    checkRoomToSpawn(3);
    const { args, env } = commandFor(checkout, ["cat-file", mode], { env: { GIT_WORK_TREE: undefined } });
    const options = { cwd: "/", env, extendEnv: false, detached: true, reject: false } as const;
    this.#git = execa("git", args, { ...options, buffer: { stdout: false } });
    this.#output = this.#git.stdout[Symbol.asyncIterator]();
    this.#hasContent = mode === "--batch";
    this.#forget = forget;
    this.#git.then(() => this.#end());
  }

  ask(name: string) {
    clearTimeout(this.#timer);
    return this.#inTurn(async () => {
      this.#endAfter(QUERY_TIMEOUT_MS);
      try {
        return await this.#answer(name);
      } finally {
        this.#endAfter(IDLE_MS);
      }
    });
  }

  /** git prints a line "ID TYPE SIZE", and then the content and a line break. */
  async #answer(name: string) {
    this.#git.stdin.write(`${name}\n`);
    while (!this.#unread.includes("\n")) await this.#receive(this.#unread.length + 1);
    const header = this.#take(this.#unread.indexOf("\n")).toString();
    const [, id, type = "", digits] = /^([0-9a-f]+) (\w+) (\d+)$/.exec(header) ?? [];
    if (!id) return null;
    const size = Number(digits);
    if (this.#hasContent) await this.#receive(size + 1);
    return { id, type, size, content: this.#hasContent ? this.#take(size) : Buffer.alloc(0) };
  }

  /** Waits until so many bytes are unread. */
  async #receive(bytes: number): Promise<void> {
    const chunks = [this.#unread];
    for (let have = this.#unread.length; have < bytes; ) {
      const { done, value } = await this.#output.next().catch(() => ({ done: true, value: null }) as const);
      if (done) throw await this.#failure();
      chunks.push(value);
      have += value.length;
    }
    this.#unread = Buffer.concat(chunks);
  }

  /** The line break that follows is dropped. */
  #take(bytes: number): Buffer {
    const taken = this.#unread.subarray(0, bytes);
    this.#unread = this.#unread.subarray(bytes + 1);
    return taken;
  }

  async #failure(): Promise<Error> {
    this.#end();
    const result = await this.#git;
    if (result instanceof Error && this.#git.pid === undefined) return result;
    return new Error(`git cat-file failed: ${complaint(result.stderr) || "it was killed"}`);
  }

  #endAfter(ms: number): void {
    clearTimeout(this.#timer);
    if (!this.#hasEnded) this.#timer = setTimeout(() => this.#end(), ms);
  }

  #end(): void {
    if (this.#hasEnded) return;
    this.#hasEnded = true;
    clearTimeout(this.#timer);
    this.#forget();
    this.#git.kill();
  }
}
