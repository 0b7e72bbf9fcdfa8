import * as z from "zod";
import { quantity, Settings, shellCommand, word } from "../settings/schema.ts";
import { orOff, parseCount, parseDollars, parsePeriod } from "../text/units.ts";
import { time, Usage } from "./run.ts";
import { Caller, Task, Work } from "./task.ts";

export const concurrency = z.int().min(1).max(10_000);

const loopKeys = z
  .strictObject({
    promptFile: word.min(1).describe("repeat this prompt, read afresh each time"),
    plan: word.min(1).describe("a Markdown checklist: one task for each unchecked item"),
    source: shellCommand.describe("a command that prints tasks as JSON lines"),
    until: z.string().trim().min(1).describe("done when this stands alone on a line of the final message"),
    concurrency,
    maxIterations: quantity(orOff(parseCount)),
    maxTime: quantity(orOff(parsePeriod)),
    maxCost: quantity(orOff(parseDollars)),
    maxFailures: quantity(orOff(parseCount)),
    maxIdle: quantity(orOff(parseCount)),
  })
  .partial().shape;

/** The `loop` section of `unwedge.yaml`. */
export const LoopSettings = Settings.extend(loopKeys);
export const LoopRequest = Work.extend({ ...loopKeys, caller: Caller.optional() });

export const Stopped = z.enum([
  "done",
  "max-iterations",
  "max-time",
  "max-cost",
  "failures",
  "no-change",
  "auth",
  "cancelled",
]);

export const LoopSummary = z.object({
  id: z.string(),
  stopped: Stopped.nullable().describe("null while the loop works"),
  detail: z.string().nullable(),
  iterations: z.int(),
  usage: Usage,
  startedAt: time,
  elapsedMs: z.number(),
});

export const Report = z.object({ loop: LoopSummary.nullable(), tasks: z.array(Task) });

export type LoopRequest = z.infer<typeof LoopRequest>;
export type Stopped = z.infer<typeof Stopped>;
export type LoopSummary = z.infer<typeof LoopSummary>;
export type Report = z.infer<typeof Report>;
