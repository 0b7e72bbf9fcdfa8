// What the merge queue holds, and what it and its tasks say to each other.

import * as z from "zod";

/** The target with an entry and those ahead of it applied. `parent` is the same without that entry. */
export const Candidate = z.object({ parent: z.string(), commit: z.string(), tree: z.string() });
export type Candidate = z.infer<typeof Candidate>;

/** Why an entry is no longer in the queue. */
export const Exit = z.discriminatedUnion("why", [
  /** `commit` is null if there was nothing to land. */
  z.object({ why: z.literal("landed"), commit: z.string().nullable() }),
  /** The check failed on this tree, and all that is ahead of it passed. */
  z.object({ why: z.literal("red"), tree: z.string() }),
  z.object({ why: z.literal("conflict"), detail: z.string() }),
  /** Something is in the way that a person, or time, will remove. */
  z.object({ why: z.literal("blocked"), detail: z.string() }),
  /** Its branch or its item has changed since it passed its gates. */
  z.object({ why: z.literal("outdated") }),
  z.object({ why: z.literal("withdrawn") }),
  z.object({ why: z.literal("failed"), detail: z.string() }),
]);
export type Exit = z.infer<typeof Exit>;

/** What came of applying an entry to the commit `parent`. */
export type Build =
  | (Candidate & {
      result: "built";
      /** The entry's own commit. Null if it changes nothing. */
      own: string | null;
      /** Whether these files passed the entry's check before it joined. */
      wasChecked: boolean;
    })
  | { result: "conflict"; parent: string; detail: string };

export interface Entry {
  id: string;
  joinedAt: number;
  /** The same for entries that have the same check. Null for one that has none. */
  check: string | null;
  /** Its check starts only while fewer than this many run. */
  slots: number;
  /** The latest. It is out of date once the commit ahead is no longer its parent. */
  build: Build | null;
  /** Whether its check passed, by tree. */
  results: Record<string, boolean>;
  checking: { tree: string; isStopping: boolean } | null;
  /** Its task has asked to leave. */
  isWithdrawn: boolean;
  /** It was in a batch that git or the remote refused, which may have been for another entry's sake. */
  landsAlone?: boolean;
}

export interface Queue<AnyEntry extends Entry = Entry> {
  /** The commit that the first entry goes on. Null until the target has been looked at. */
  head: string | null;
  /** In the order in which they joined. */
  entries: AnyEntry[];
  /** The ids of the entries to which the target is being moved. */
  landing: string[];
  /** Set once checks have been found to disturb each other. */
  oneCheckAtATime: boolean;
}

/** What the queue tells an entry's task. */
export type Order =
  { type: "queue.check"; candidate: Candidate } | { type: "queue.stopCheck" } | { type: "queue.exit"; exit: Exit };

/** What a step has found out. */
export interface News {
  /** The commit that the first entry goes on. Null if it has to be looked at again. */
  head?: string | null;
  /** By the entry's id. */
  builds?: Record<string, Build>;
  exits?: Record<string, Exit>;
}
