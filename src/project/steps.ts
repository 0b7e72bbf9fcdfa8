// The iteration machine's effects.

import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { fromPromise } from "xstate";
import { outputTail } from "../actors/process/output.ts";
import { fingerprint } from "../actors/workspace/fingerprint.ts";
import { abortOwnMerge, merge } from "../actors/workspace/land.ts";
import { commitAll, openWorktree, pushBranch, removeWorktree } from "../actors/workspace/worktree.ts";
import { messageOf } from "../contract/refusal.ts";
import type { Closing, TaskInput } from "../machines/iteration/effects.ts";
import type { TaskFacts } from "../machines/iteration/facts.ts";
import { RunFiles } from "../os/run-files.ts";
import { heartbeatPath } from "../settings/config-file.ts";
import { plainText } from "../text/text.ts";
import type { Parts } from "./parts.ts";
import { review } from "./post-mortem.ts";
import type { Queues } from "./queues.ts";
import type { Takeovers } from "./takeovers.ts";

const FINAL_MESSAGE_BYTES = 8192;

export function stepActors(parts: Parts, queues: Queues, holds: Takeovers) {
  const step = <Output>(effect: (input: TaskInput, signal: AbortSignal) => Promise<Output>) =>
    fromPromise<Output, TaskInput>(async ({ input, signal }) => {
      // Once the machines' step is over, what they decided goes on disk, and only then the effect begins.
      await null;
      parts.store.db.flush();
      return effect(input, signal);
    });
  const worktreeOf = ({ facts }: TaskInput) => {
    if (!facts.workspace?.worktree) throw new Error("the task has no worktree");
    return facts.workspace.worktree;
  };
  return {
    // Preparing finds again what it has made before, so it needs nothing on disk first.
    prepare: fromPromise<Pick<TaskFacts, "workspace" | "before">, TaskInput>(
      async ({ input: { job, facts, lease }, signal }) => {
        const salt = job.leaseMs === null ? "" : lease.token;
        const inPlace = job.workspace === "inplace" && !facts.workspace?.worktree;
        if (inPlace) await holds.vacated(job.cwd, signal);
        const workspace = inPlace
          ? { cwd: job.cwd, worktree: null }
          : await openWorktree(job, parts.stateDir, salt, facts.workspace?.worktree);
        return {
          workspace,
          before: facts.before ?? (job.loop?.watchesChanges ? await fingerprintOf(parts, workspace.cwd) : null),
        };
      },
    ),
    commit: step(async (input) => {
      await abortOwnMerge(worktreeOf(input));
      await commitAll(worktreeOf(input), input.job.title);
    }),
    merge: step((input) => merge(input.job, worktreeOf(input))),
    review: step((input) => review(parts, holds, input)),
    holder: step(({ job }, signal) => holds.released(job.id, signal)),
    close: step((input) => close(parts, input)),
    settle: step((input) => queues.settle(input)),
    release: step((input) => queues.release(input)),
    renew: step((input) => queues.renew(input)),
  };
}

export function fingerprintOf({ root, stateDir, config }: Parts, cwd: string): Promise<string | null> {
  const heartbeat = heartbeatPath(root, config.current);
  return fingerprint(
    cwd,
    [stateDir, heartbeat, `${dirname(heartbeat)}/.gitignore`].filter((own) => !`${cwd}/`.startsWith(`${own}/`)),
  );
}

/** It can be repeated after a crash, and never fails: the work is done by now, whatever becomes of the tidying. */
async function close(parts: Parts, input: TaskInput): Promise<Closing> {
  const { job, facts } = input;
  const { workspace, before, landed } = facts;
  const succeeded = facts.ending?.status === "succeeded";
  const orWarn = (work: Promise<unknown>) =>
    work.catch((error) => parts.health.warn(messageOf(error), { taskId: job.id }));
  const there = workspace !== null && existsSync(workspace.cwd);
  const after = there && before !== null ? await fingerprintOf(parts, workspace.cwd) : null;
  const { planItem } = job;
  // An agent that works in place can tick its own item, and that counts for nothing either.
  if (planItem && (succeeded || !workspace?.worktree))
    await orWarn(import("../actors/source/plan.ts").then(({ tick }) => tick(planItem, succeeded)));
  if (there && workspace.worktree && job.leaseMs !== null) await orWarn(pushBranch(workspace.worktree));
  if (there && workspace.worktree && landed) await orWarn(removeWorktree(workspace.worktree));
  return {
    changed: after === null ? null : after !== before,
    markerSeen: succeeded && (await saidDone(parts, input).catch(() => false)),
  };
}

/** The marker counts only on a line of its own in the final message, and not where that merely repeats the prompt. */
async function saidDone({ store, stateDir }: Parts, { job, facts }: TaskInput): Promise<boolean> {
  const run = job.loop?.until && facts.attemptRunId ? store.runs.get(facts.attemptRunId) : undefined;
  if (!run) return false;
  const lines = (text: string) =>
    plainText(text)
      .split("\n")
      .flatMap((line) => line.trim() || []);
  const prompt = lines(job.prompt);
  const message = run.dialect.like
    ? run.progress.text
    : await outputTail(new RunFiles(stateDir, run.id), "stdout", FINAL_MESSAGE_BYTES);
  const said = lines(message);
  const echoed = (at: number) =>
    prompt.some(
      (line, from) =>
        line === said[at] &&
        prompt.length > 1 &&
        [-1, 1].every((by) => prompt[from + by] === undefined || prompt[from + by] === said[at + by]),
    );
  return said.some((line, at) => line === job.loop?.until && !echoed(at));
}
