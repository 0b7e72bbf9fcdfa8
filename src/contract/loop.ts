import * as z from "zod";
import { schemaOf } from "../settings/setting.ts";
import { SETTINGS } from "../settings/table/index.ts";
import { time, Usage } from "./run.ts";
import { Caller, Task, Work } from "./task.ts";

export const LoopRequest = Work.extend({ ...schemaOf(SETTINGS.loop).shape, caller: Caller.optional() });

/** What `set` may change. With no loop at work, `concurrency` is the daemon's. */
export const LoopChanges = LoopRequest.pick({
  concurrency: true,
  maxIterations: true,
  maxTime: true,
  maxCost: true,
  maxFailures: true,
  maxIdle: true,
  reserve: true,
});

export const Stopped = z.enum([
  "done",
  "max-iterations",
  "max-time",
  "max-cost",
  "failures",
  "no-change",
  "auth",
  "cancelled",
  "waiting",
  "stop-at",
  "reserve",
]);

export const LoopSummary = z.object({
  id: z.string(),
  stopped: Stopped.nullable().describe("null while the loop works"),
  detail: z.string().nullable().describe("why it has stopped or, while `stopped` is null, why it is stopping"),
  iterations: z.int(),
  usage: Usage,
  startedAt: time,
  startAt: time.nullish().describe("the start that it still waits for"),
  stopAt: time.nullish(),
  reserve: z.number().nullish().describe("the percentage of each usage window that it leaves"),
  elapsedMs: z.number(),
  warnings: z.array(z.string()),
  order: z.string().optional().describe("of a plan's open items, as it was read at the start"),
  progress: z
    .object({ total: z.int(), done: z.int(), failed: z.int(), left: z.int() })
    .nullable()
    .describe("of a plan's tasks, those ticked before the loop too; null where the total is not known"),
});

export const Report = z.object({
  loop: LoopSummary.nullable(),
  tasks: z.array(Task),
  earlier: z.array(Task).describe("failures from before the loop, whose item or work still waits"),
});

export type LoopRequest = z.infer<typeof LoopRequest>;
export type LoopChanges = z.infer<typeof LoopChanges>;
export type Stopped = z.infer<typeof Stopped>;
export type LoopSummary = z.infer<typeof LoopSummary>;
export type Report = z.infer<typeof Report>;
