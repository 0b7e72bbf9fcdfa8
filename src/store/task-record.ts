import type { TaskStatus } from "../contract/task.ts";
import type { Lease, SavedTask, Waiting } from "../machines/task/facts.ts";
import type { QueuedTask } from "./queue.ts";

/** A task as it is stored, without its request. */
export interface TaskRecord extends Omit<QueuedTask, "request" | "defaults"> {
  seq: number;
  status: TaskStatus;
  endedAt: number | null;
  /** Such a task stays in its loop, but can be claimed when that loop is over. */
  retriedByHand: boolean;
  lease: Lease | null;
  facts: SavedTask | null;
}

/** A row of the `tasks` table. */
export interface TaskRow {
  seq: number;
  id: string;
  status: TaskStatus;
  title: string;
  agent: string;
  lane: string;
  other_lane: string | null;
  priority: number;
  loop_id: string | null;
  created_at: number;
  ended_at: number | null;
  retried_by_hand: number;
  lease: string | null;
  facts: string | null;
}

export function recordOf(row: TaskRow): TaskRecord {
  return {
    seq: row.seq,
    id: row.id,
    status: row.status,
    title: row.title,
    agent: row.agent,
    lanes: row.other_lane ? [row.lane, row.other_lane] : [row.lane],
    priority: row.priority,
    loopId: row.loop_id,
    createdAt: row.created_at,
    endedAt: row.ended_at,
    retriedByHand: row.retried_by_hand === 1,
    lease: JSON.parse(row.lease ?? "null"),
    facts: JSON.parse(row.facts ?? "null"),
  };
}

/** What a task that has run waits for. An approval that has been given is no longer waited for. */
export function waitingFor({ status, facts }: TaskRecord): Waiting["for"] | null {
  // Each look at the forge is a short claim, which is part of the wait.
  if (status === "running" && (facts?.step === "checks" || facts?.waiting?.for === "checks")) return "checks";
  const waiting = status === "queued" ? facts?.waiting : null;
  return waiting && (waiting.for !== "approval" || waiting.until === null) ? waiting.for : null;
}
