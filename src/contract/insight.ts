// The replies of /timeline, /tune and /clean.

import * as z from "zod";
import { Run, RunState, time } from "./run.ts";

export const Timeline = z.object({
  now: time,
  runs: z
    .array(z.object({ run: Run, spans: z.array(z.object({ state: RunState, from: time })) }))
    .describe("newest first"),
});

export const Proposal = z.object({
  agent: z.string(),
  budget: z.string(),
  samples: z.int().describe("successful runs in which this budget's clock ran"),
  longestMs: z.number(),
  currentMs: z.number().nullable(),
  proposedMs: z.number(),
  savedMs: z.number().describe("how much sooner the runs that this budget killed would have ended"),
  wouldKill: z.array(z.string()).describe("successful runs that it would have killed"),
});

export const Cleaned = z.object({
  path: z.string(),
  branch: z.string(),
  removed: z.boolean(),
  hadWork: z.boolean(),
  branchKept: z.boolean(),
  savedRef: z.string().nullable(),
  problem: z.string().nullable(),
});

export type Timeline = z.infer<typeof Timeline>;
export type Proposal = z.infer<typeof Proposal>;
export type Cleaned = z.infer<typeof Cleaned>;
