// A task's page: what it was asked, what happened, and where its work is.

import type { Client } from "../../../client/client.ts";
import { messageOf, Refusal } from "../../../contract/refusal.ts";
import type { Run } from "../../../contract/run.ts";
import type { Task, TaskMessage } from "../../../contract/task.ts";
import type { Fields } from "../explanation.ts";
import { type StoryEvent, storyOf } from "../story.ts";
import { accountOf, backingOf, changesOf, effortOf, nameOf, placeOf, saidOf, verdictLine } from "../task.ts";

export const MESSAGE_STATES: Record<TaskMessage["state"], string> = {
  queued: "not read yet",
  seen: "read",
  unknown: "sent, but perhaps not read",
  "not-sent": "not sent",
};

/** A task's change. */
export interface ShownDiff {
  text: string;
  commit?: string;
  /** Why it is missing. */
  problem?: string;
}

export async function loadStory(api: Client, taskId: string) {
  const [task, ...pages] = await Promise.all([
    api.task(taskId),
    ...["task", "warning", "adopted"].map((event) => api.journal({ taskId, event, last: true })),
  ]);
  return { task, rows: pages.flatMap(({ events }) => events) };
}

export type Story = Awaited<ReturnType<typeof loadStory>>;

/** The whole prompt, or else the command. Empty if this host has neither. */
export function loadPrompt(api: Client, taskId: string): Promise<string> {
  return api.prompt(taskId).then(
    ({ prompt, command }) => prompt || (command ?? ""),
    (error) => (error instanceof Refusal ? "" : Promise.reject(error)),
  );
}

export function loadDiff(api: Client, taskId: string): Promise<ShownDiff> {
  return api.diff(taskId).then(
    ({ diff, commit }) => ({ text: diff, commit: commit ?? undefined }),
    (error) => (error instanceof Refusal ? { text: "", problem: messageOf(error) } : Promise.reject(error)),
  );
}

/** `workers` are this host's live runs, which are fresher than the task's copies of them. */
export function eventsOf({ task, rows }: Story, workers: Run[], now: number): StoryEvent[] {
  const fresh = (run: Run) => workers.find(({ id }) => id === run.id) ?? run;
  return storyOf({ ...task, runs: task.runs.map(fresh), steps: task.steps.map(fresh) }, rows, now);
}

/** Named facts about the task's work. */
export function workOf(task: Task, now: number): Fields {
  const saved = task.savedRefs.map((ref) => {
    const run = task.runs.find(({ id }) => ref.endsWith(id));
    return run ? `${nameOf(run)}: ${ref}` : ref;
  });
  const known = (value: string | null) => (value ? [value] : []);
  return {
    Summary: known(accountOf(task)),
    "Its status": known(saidOf(task)),
    "Behind it": known(backingOf(task)),
    Notes: task.report.notes,
    Proposals: task.report.next,
    Changes: known(changesOf(task)),
    Verdicts: task.verdicts.map(verdictLine),
    Work: known(placeOf(task)),
    Worktree: known(task.worktree),
    "Saved work": saved,
    "In all": known(effortOf(task, now)),
  };
}

export function diffLineKind(line: string): "file" | "hunk" | "added" | "removed" | "context" {
  if (/^(diff --git |\+\+\+ (b\/|"b\/|\/dev\/null)|--- (a\/|"a\/|\/dev\/null))/.test(line)) return "file";
  if (line.startsWith("@@")) return "hunk";
  return line.startsWith("+") ? "added" : line.startsWith("-") ? "removed" : "context";
}
