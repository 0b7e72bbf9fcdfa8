import * as z from "zod";
import { LoopSummary } from "./loop.ts";
import { Run, time, Usage, UsageWindow } from "./run.ts";

export const Phase = z.enum([
  "idle",
  "preflight",
  "task",
  "verify",
  "review",
  "land",
  "hook",
  "backoff",
  "parked",
  "paused",
  "halted",
  "stopped",
]);

export const Heartbeat = z.object({ iteration: z.int(), phase: Phase, pid: z.int(), updatedAt: time, beatAt: time });

export const MergeQueueEntry = z.object({
  taskId: z.string(),
  title: z.string(),
  target: z.string().nullable(),
  state: z
    .enum(["waiting", "checking", "passed", "red", "conflict", "landing", "blocked", "left"])
    .describe("one that is `blocked` or has `left` is out of the line, and is listed last"),
  on: z.array(z.string()).describe("the tasks ahead of it, with whose work it is checked"),
  detail: z.string().nullable().describe("why it is out of the line"),
});

export const Status = z.object({
  now: time,
  uptimeMs: z.number(),
  host: z.string(),
  project: z.string(),
  runs: z.object({
    active: z.int(),
    byState: z.record(z.string(), z.int()),
    elsewhere: z.int().optional().describe("on the other hosts of a shared queue"),
  }),
  queue: z.object({ pending: z.int(), claimed: z.int(), done: z.int() }),
  loop: Heartbeat,
  intake: z.enum(["open", "dormant", "paused", "draining"]).describe("whether queued tasks are being claimed"),
  concurrency: z.int(),
  lastLoop: LoopSummary.nullable().describe("the loop that works now, or else the latest"),
  loopOwner: z.string().optional().describe("the host that owns that loop, if it is another"),
  halted: z.boolean().describe("whether that loop has halted, and waits to be resumed or dismissed"),
  parked: z.array(z.object({ agent: z.string(), until: time })),
  windows: z
    .array(UsageWindow.extend({ agent: z.string(), atReserve: z.boolean().describe("the loop waits for its reset") }))
    .describe("the agents' usage windows that have yet to reset"),
  usage: Usage.describe("of all runs since the latest loop started; with none, of all runs"),
  degraded: z.array(z.string()).describe("what is wrong with the daemon; empty when nothing is"),
  approvals: z.array(z.string()).describe("the ids of the tasks that wait for a person's approval"),
  questions: z.array(z.string()).describe("the ids of the tasks that wait for a person's answer"),
  mergeQueue: z.array(MergeQueueEntry).describe("the finished work that is to land, in order"),
  failedHooks: z
    .array(z.object({ taskId: z.string(), detail: z.string() }))
    .describe("of the last day, since the latest loop started"),
  undelivered: z
    .array(z.object({ target: z.string(), count: z.int(), since: time, problem: z.string() }))
    .describe("for each `notify` target that is failing, the notices that it has yet to get"),
  agent: z.string().nullable().describe("the agent of a task that names none"),
  spawn: z.object({ visibility: z.enum(["visible", "headless"]) }),
  workers: z.array(Run),
});

/** One daemon on a shared queue, as it last reported. A silent host is `unknown`, and its workers are hearsay. */
export const Host = z.object({
  name: z.string(),
  state: z.enum(["up", "degraded", "paused", "draining", "stopped", "unknown"]),
  reportedAt: time,
  ageMs: z.number(),
  agents: z.array(z.string()),
  concurrency: z.int(),
  workers: z.array(Run),
});

export type Phase = z.infer<typeof Phase>;
export type Heartbeat = z.infer<typeof Heartbeat>;
export type Status = z.infer<typeof Status>;
export type Host = z.infer<typeof Host>;
export type MergeQueueEntry = z.infer<typeof MergeQueueEntry>;
