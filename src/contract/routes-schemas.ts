// The `s` that the table of routes builds its schemas from. Each capitalised schema here is also named in OpenAPI.

import * as z from "zod";

// Listed one by one, since the whole of `z` would put every locale of zod in the bundle.
export {
  array,
  boolean,
  enum,
  int,
  literal,
  looseObject,
  number,
  object,
  record,
  strictObject,
  string,
  union,
} from "zod";
export * from "./chart.ts";
export * from "./insight.ts";
export * from "./loop.ts";
export * from "./notice.ts";
export * from "./row.ts";
export * from "./run.ts";
export * from "./status.ts";
export * from "./task.ts";

/** A whole number in a query string. */
export const count = z.coerce.number().int().min(0);

/** A yes or no in a query string: `1`, `true`, `0`, `false` and the like. */
export const flag = z.stringbool();

export const recentRuns = z.object({
  since: z.iso.datetime().optional(),
  limit: count.min(1).max(1000).default(100),
  wedged: flag.optional().describe("only ended runs that wedged, the longest stuck first"),
});

export const Accepted = z.object({ id: z.string() });

export const Problem = z.object({
  title: z.string(),
  status: z.int(),
  detail: z.string(),
  field: z.string().optional().describe("the part of the request that is at fault"),
});
