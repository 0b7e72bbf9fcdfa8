import type { MergeQueueEntry } from "../contract/status.ts";
import type { DriverContext } from "../machines/driver/context.ts";
import type { Exit } from "../machines/merge-queue/model.ts";
import { lineOf, resultOf } from "../machines/merge-queue/reconcile.ts";
import type { TaskInput } from "../machines/task/model.ts";

/** The entries of each target's queue, and then the running tasks that have had to leave one. */
export function mergeQueueOf({ mergeQueues, tasks }: DriverContext): MergeQueueEntry[] {
  const inLine = [...mergeQueues.values()].flatMap((actor) => {
    const queue = actor.getSnapshot().context;
    const { line } = lineOf(queue);
    return queue.entries.map((entry): MergeQueueEntry => {
      const at = line.findIndex(({ id }) => id === entry.id);
      const passed = line[at] && resultOf(line[at]);
      const state = queue.landing.includes(entry.id)
        ? "landing"
        : entry.checking
          ? "checking"
          : entry.build?.result === "conflict"
            ? "conflict"
            : "waiting";
      const judged = passed === undefined || state !== "waiting" ? state : passed ? "passed" : "red";
      return {
        ...named(entry.task),
        state: judged,
        on: line.slice(0, Math.max(0, at)).map(({ id }) => id),
        detail: null,
      };
    });
  });
  const left = tasks.flatMap((actor): MergeQueueEntry[] => {
    const snapshot = actor.getSnapshot();
    const task = snapshot.context;
    const exit = task.facts.leftQueue;
    if (!exit) return [];
    const wait = snapshot.hasTag("wantsSlot") && "it waits for a free slot for its agent";
    const detail = [whyItLeft(exit), wait].filter(Boolean).join(", and ");
    return detail ? [{ ...named(task), state: exit.why === "blocked" ? "blocked" : "left", on: [], detail }] : [];
  });
  return [...inLine, ...left];
}

function named({ job, facts }: TaskInput) {
  return { taskId: job.id, title: job.title, target: facts.workspace?.worktree?.target ?? null };
}

function whyItLeft(exit: Exit): string | null {
  if (exit.why === "red") return "the check failed on it";
  if (exit.why === "outdated") return "its branch or its item has changed";
  return "detail" in exit ? exit.detail : null;
}
