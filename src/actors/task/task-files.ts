// Where a task's files are, for the effects that work on them.

import { writeFile } from "node:fs/promises";
import { dirname, relative } from "node:path";
import type { TaskInput } from "../../machines/task/model.ts";
import type { Services } from "../../project/services.ts";
import { daemonConcurrency } from "../../scheduler/concurrency.ts";
import { heartbeatPath } from "../../settings/config-file.ts";
import { fingerprint } from "../../workspace/fingerprint.ts";
import type { Workspace, Worktree } from "../../workspace/model.ts";
import type { SetupSettings } from "../../workspace/setup.ts";

const FEWEST_IDLE = 4;
const IDLE_PER_SLOT = 2;

type Places = Pick<Services, "root" | "stateDir" | "config">;

export function workspaceOf({ facts }: TaskInput): Workspace {
  if (!facts.workspace) throw new Error("the task has no workspace");
  return facts.workspace;
}

export function worktreeOf({ store }: Pick<Services, "store">, task: TaskInput): Worktree {
  const { worktree } = workspaceOf(task);
  if (!worktree) throw new Error("the task has no worktree");
  return { ...worktree, keeper: store.tasks.noteKeeper(task.job.id) };
}

/** For a task that has a worktree. */
export function setupSettingsOf(task: TaskInput): SetupSettings {
  const { cwd, worktree } = workspaceOf(task);
  return { folder: relative(worktree?.path ?? cwd, cwd), setup: task.job.hooks.setup, setupWhen: task.job.setupWhen };
}

/** How many idle workspaces each of the pool's sets may keep. A batch that lands gives back more than one for each slot. */
export function mostIdle(project: Pick<Services, "flags" | "config" | "store">): number {
  const slots = Math.max(daemonConcurrency(project), project.store.note("driver")?.loop?.concurrency ?? 0);
  return Math.max(FEWEST_IDLE, IDLE_PER_SLOT * slots);
}

/** The paths that unwedge itself writes to, and that are therefore never a task's change. */
export function ownPaths({ root, stateDir, config }: Places, cwd: string): string[] {
  const heartbeat = heartbeatPath(root, config.current);
  // A worktree is inside the state folder, and must not be left out with it.
  return [stateDir, heartbeat, `${dirname(heartbeat)}/.gitignore`].filter((own) => !`${cwd}/`.startsWith(`${own}/`));
}

/** Changes when the task's files do. A tick in the plan is no work, so the plan is left out. */
export function fingerprintOf(places: Places, task: TaskInput): Promise<string | null> {
  const { cwd } = workspaceOf(task);
  const plan = task.job.planItem?.file;
  return fingerprint(cwd, [...ownPaths(places, cwd), ...(plan ? [plan] : [])]);
}

/** Brings `UNWEDGE_SUMMARY_FILE` up to date, if the task has a check or a hook to read it. */
export async function writeSummary({ job, facts }: TaskInput): Promise<void> {
  if (Object.keys(job.titles).length === 0) return;
  // On a full disk the task goes on without it.
  await writeFile(job.summaryFile, facts.summary ? `${facts.summary}\n` : "", { mode: 0o600 }).catch(() => {});
}
