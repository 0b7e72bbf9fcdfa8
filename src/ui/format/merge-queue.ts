import type { MergeQueueEntry } from "../../contract/status.ts";
import { oneLine, someOf } from "../../text/text.ts";

/** @example "checking on main with 3f2a, 91bc" */
export function standingOf({ state, target, on, detail }: MergeQueueEntry): string {
  const base = `on ${target}${on.length > 0 ? ` with ${someOf(on, 3)}` : ""}`;
  const words: Record<typeof state, string> = {
    waiting: "waiting for a check",
    checking: `checking ${base}`,
    passed: `passed ${base}`,
    red: `failed ${base}, so the entry at fault is looked for`,
    conflict: "conflicts with work ahead of it",
    landing: `landing on ${target}`,
    blocked: `waits, since ${detail}`,
    left: `left the queue: ${detail}`,
  };
  return words[state];
}

/** A heading, and a line for each entry. None if the queue is empty. */
export function mergeQueueLines(entries: MergeQueueEntry[] = []): string[] {
  const lines = entries.map(
    (entry, at) => `  ${at + 1}. ${entry.taskId} ${oneLine(entry.title, 40)}: ${oneLine(standingOf(entry), 300)}`,
  );
  return lines.length > 0 ? ["Merge queue:", ...lines] : [];
}
