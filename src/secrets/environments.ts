import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { readIfThere, removeFileSync, replaceFileSync, syncFile } from "../os/files.ts";
import { shortHash } from "../os/project.ts";
import { leaseFile } from "../os/run-files.ts";
import { despiteShortage } from "../os/shortage.ts";
import { NO_PROJECT_SECRETS, type ProjectSecrets, Secrets } from "./secrets.ts";

export type Env = Record<string, string | undefined>;

/** An agent that finds these believes that it is nested in another, or reports to a pane that is not its own. */
const INHERITED =
  /^(TMUX|TMUX_PANE|HERDR_\w+|AI_AGENT|CLAUDECODE|CLAUDE_PID|CLAUDE_CODE_(ENTRYPOINT|EXECPATH|SSE_PORT|SESSION_(ID|ATTENDED)|(CHILD|MESSAGING|STARTER)_\w+)|CODEX_(SANDBOX\w*|(THREAD|SESSION|TOOL_CALL)_ID|CI)|GEMINI_CLI(_IN_SHELL)?|OPENCODE(_PID)?|PI_(CODING_AGENT|SESSION_(ID|FILE))|UNWEDGE_QUEUE)$/;

export interface TaskEnv {
  /** A command line's whole environment, in place of the daemon's. */
  caller?: Env;
  extra?: Env;
}

/** Keeps the environment of each task or loop in a 0600 file, for as long as it can run, and nowhere else. */
export class Environments {
  readonly #stateDir: string;
  /** A copy, since each read of `process.env` is a call into the runtime. */
  readonly #own: Env = { ...process.env };
  #syncs: Promise<unknown> = Promise.resolve();

  constructor(stateDir: string) {
    this.#stateDir = stateDir;
  }

  keep(owner: string, given: TaskEnv): void {
    if (given.caller || given.extra) replaceFileSync(this.#path(owner), JSON.stringify(given));
  }

  /** Resolves once what was kept would outlast a power cut. One at a time, so that a burst needs one descriptor. */
  async sync(owner: string): Promise<void> {
    const path = this.#path(owner);
    if (!existsSync(path)) return;
    const synced = this.#syncs.then(() => despiteShortage(() => syncFile(path)));
    this.#syncs = synced.catch(() => {});
    await synced;
  }

  given(owner: string): TaskEnv {
    return JSON.parse(readIfThere(this.#path(owner)) || "{}");
  }

  of(owner: string): Env {
    return this.merge(this.given(owner));
  }

  merge({ caller = this.#own, extra }: TaskEnv): Env {
    return { ...caller, ...extra };
  }

  /** What to mask in the output of a task or a loop, and to keep out of its commits. */
  secretsOf(owner: string): Secrets {
    return new Secrets(this.of(owner), this.projectSecrets(owner));
  }

  projectSecrets(owner: string): ProjectSecrets {
    const kept = readIfThere(this.#path(owner, "secrets"));
    return kept ? JSON.parse(kept) : NO_PROJECT_SECRETS;
  }

  keepProjectSecrets(owner: string, secrets: ProjectSecrets): void {
    if (isDeepStrictEqual(secrets, this.projectSecrets(owner))) return;
    replaceFileSync(this.#path(owner, "secrets"), JSON.stringify(secrets));
  }

  forget(owner: string): void {
    removeFileSync(this.#path(owner));
    removeFileSync(this.#path(owner, "secrets"));
    removeFileSync(leaseFile(this.#stateDir, owner));
    removeFileSync(summaryFile(this.#stateDir, owner));
  }

  /** Removes what a crash left behind between a task's end and its clean-up. */
  keepOnly(owners: () => string[]): void {
    const dir = join(this.#stateDir, "tasks");
    const names = readdirSync(dir);
    const wanted = new Set(names.length > 0 ? owners().map((owner) => shortHash(owner, 24)) : []);
    for (const name of names) if (!wanted.has(name.slice(0, 24))) rmSync(join(dir, name), { force: true });
  }

  #path(owner: string, kind: "env" | "secrets" = "env"): string {
    return join(this.#stateDir, "tasks", `${shortHash(owner, 24)}.${kind}`);
  }
}

/** `UNWEDGE_SUMMARY_FILE`. It goes with the task's environment. */
export function summaryFile(stateDir: string, taskId: string): string {
  return join(stateDir, "tasks", `${shortHash(taskId, 24)}.summary`);
}

export function withoutNesting(env: Env): Env {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !INHERITED.test(name)));
}
