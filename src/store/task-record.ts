import * as z from "zod";
import { TaskStatus } from "../contract/task.ts";
import { Lease, SavedTask } from "../machines/task/record.ts";
import { WorktreeNotes } from "../workspace/model.ts";

const json = <Schema extends z.ZodType>(schema: Schema) =>
  z.preprocess((text) => JSON.parse(String(text)), schema.nullable());

/**
 * A task's one record: its row of the `tasks` table. What was asked of it and said to it can be megabytes, and so has
 * tables of its own, which a step need not write again.
 */
export const TaskRecord = z.object({
  seq: z.int(),
  id: z.string(),
  status: TaskStatus,
  title: z.string(),
  agent: z.string(),
  priority: z.int(),
  loopId: z.string().nullable(),
  createdAt: z.number(),
  endedAt: z.number().nullable(),
  /** Such a task stays in its loop, but can be claimed when that loop is over. */
  retriedByHand: z.coerce.boolean(),
  lease: json(Lease),
  /** Null until its first claim. */
  facts: json(SavedTask),
  worktreeNotes: json(WorktreeNotes),
});
export type TaskRecord = z.infer<typeof TaskRecord>;

export const RECORD_COLUMNS = `seq, id, status, title, agent, priority, loop_id AS loopId, created_at AS createdAt,
  ended_at AS endedAt, retried_by_hand AS retriedByHand, lease, facts, worktree_notes AS worktreeNotes`;

/** What a task that has run waits for. */
export function waitingFor({ status, facts, endedAt }: TaskRecord): "approval" | "answer" | "checks" | null {
  if (endedAt !== null || !facts) return null;
  if (status === "queued" || facts.waiting?.for === "checks") return facts.waiting?.for ?? null;
  // Each look at the forge is a short claim, which is part of the wait.
  return facts.stage === "landing" && facts.pullRequest && facts.pullRequest.pushed === facts.work?.tip
    ? "checks"
    : null;
}
