// Keeps the settings in a plan from an agent that can write to the user's own copy of it.
//
// Nothing tells its edits there from the user's. So the plan is noted before the agent starts, and its settings are
// held to that until no such agent is left. An edit in a worktree's copy is undone when that work is committed.

import { relative } from "node:path";
import pLimit from "p-limit";
import { LIMITS } from "../../contract/limits.ts";
import type { ResolvedJob } from "../../machines/task/job.ts";
import type { TaskFacts } from "../../machines/task/record.ts";
import { readUserFile } from "../../os/files.ts";
import { hasSettings, restoreSettings, withSettingsOf } from "../../plan/restore-settings.ts";
import type { Store } from "../../store/store.ts";

const oneAtATime = pLimit(1);

/** Call before a task's agent starts. */
export function guardPlan(store: Store, job: ResolvedJob, facts: TaskFacts): Promise<void> {
  return oneAtATime(async () => {
    const file = exposedPlan(job, facts);
    if (!file || (await settle(store, file, job.id)) !== null) return;
    const text = await readUserFile(file, LIMITS.planBytes, true).catch(() => null);
    // Most plans have no settings, and need not be stored for each task.
    if (text !== null) store.saveNote(`plan ${file}`, (await hasSettings(text)) ? text : "");
  });
}

/** Call once a task runs no more processes. */
export async function releasePlan(store: Store, { id, planItem }: ResolvedJob): Promise<void> {
  if (planItem) await oneAtATime(() => settle(store, planItem.file, id));
}

/** What `read` gives for the plan, with no setting that an agent may have written. */
export function trustedPlan(store: Store, file: string, read: () => Promise<string>): Promise<string> {
  return oneAtATime(async () => {
    const trusted = await settle(store, file, null);
    const text = await read();
    return trusted === null ? text : withSettingsOf(text, trusted);
  });
}

/** A path from where the agent works leads to its own worktree's copy. Only a plan outside has to be named in full. */
export function pathForAgent(file: string, cwd: string | undefined): string {
  const path = cwd ? relative(cwd, file) : file;
  return path.startsWith("..") ? file : path;
}

/** Restores the file's settings and ends the guard, unless a task besides `except` needs it. Then returns the noted plan. */
async function settle(store: Store, file: string, except: string | null): Promise<string | null> {
  const trusted = store.note(`plan ${file}`);
  if (trusted === null) return null;
  await restoreSettings(file, trusted);
  const isNeeded = store.tasks.running().some(({ id, facts }) => {
    const job = id === except ? null : store.tasks.job(id);
    return job && facts && exposedPlan(job, facts) === file;
  });
  if (isNeeded) return trusted;
  store.saveNote(`plan ${file}`, null);
  return null;
}

/** The task's plan, if its agent is sent to the user's own copy. */
function exposedPlan({ planItem, cwd }: ResolvedJob, { workspace }: TaskFacts): string | undefined {
  const file = planItem?.file;
  return file && workspace && (!workspace.worktree || pathForAgent(file, cwd) === file) ? file : undefined;
}
