import * as z from "zod";
import { LIKES } from "../agents/names.ts";
import { BUDGET_NAMES, type Budgets } from "../settings/budgets.ts";
import { pattern } from "../settings/schema.ts";
import { Usage } from "./run.ts";

const patterns = { progress: pattern.optional(), ignore: pattern.optional(), blocked: pattern.optional() };

/** A budget that did not exist when a recording was made was off. */
const RecordedBudgets = z
  .partialRecord(z.enum(BUDGET_NAMES), z.number().min(0).nullable())
  .transform((given) => Object.fromEntries(BUDGET_NAMES.map((name) => [name, given[name] ?? null])) as Budgets);

/** One printed line. `t` is in milliseconds from the spawn. */
export const RecordedLine = z.object({ t: z.number().min(0), stream: z.enum(["stdout", "stderr"]), line: z.string() });

/** A line that was written to a live session. A recording need not have these. */
export const RecordedInput = RecordedLine.extend({ stream: z.literal("stdin") });

/** The last record. `cutOff` means that the process did not end by itself, so what would have followed is unknown. */
export const RecordedEnd = z.object({
  t: z.number().min(0),
  exit: z.int().nullable(),
  signal: z.string().nullish(),
  cutOff: z.boolean().optional(),
  /** Written by `export`: whose output this is, and under which budgets it ran. */
  agent: z.string().optional(),
  settings: z
    .object({
      dialect: z.object({ like: z.enum(LIKES).nullable(), live: z.boolean().optional() }).extend(patterns),
      budgets: RecordedBudgets,
      sessionUsage: Usage,
    })
    .optional(),
});

export type RecordedLine = z.infer<typeof RecordedLine>;
export type RecordedEnd = z.infer<typeof RecordedEnd>;
export type Recorded = RecordedLine | RecordedEnd;
