import * as z from "zod";
import { time } from "./run.ts";

export const MachineName = z.enum(["worker", "iteration", "loop"]);

/** A statechart as a graph. A state's id is its dotted path, and the machine itself is the id "". */
export const Chart = z.object({
  name: MachineName,
  nodes: z.array(
    z.object({
      id: z.string(),
      key: z.string(),
      parent: z.string(),
      type: z.enum(["atomic", "compound", "parallel", "final", "history"]),
      initial: z.boolean(),
      invokes: z.array(z.string()),
      description: z.string().nullable(),
    }),
  ),
  edges: z.array(
    z.object({
      id: z.string(),
      source: z.string(),
      target: z.string().nullable().describe("null when the transition only runs actions"),
      label: z.string(),
      event: z.string(),
      delay: z.string().nullable(),
      guard: z.string().nullable(),
    }),
  ),
});

/** One live actor of the supervision tree. */
export const ActorView = z.object({
  id: z.string().describe("`loop`, a task's id or a run's id"),
  parent: z.string().nullable(),
  machine: MachineName,
  title: z.string(),
  states: z.array(z.string()).describe("the ids of its active innermost states"),
  timers: z.array(z.object({ state: z.string(), delay: z.string(), at: time, totalMs: z.number() })),
  edges: z.array(z.string()).describe("the ids of the edges that it took last"),
});

export type MachineName = z.infer<typeof MachineName>;
export type Chart = z.infer<typeof Chart>;
export type ActorView = z.infer<typeof ActorView>;
