import * as z from "zod";
import type { Task } from "../contract/task.ts";

/** Where a task works. `worktree` is null for work in place. */
export const Workspace = z.object({
  cwd: z.string(),
  worktree: z
    .object({
      path: z.string(),
      /** The root of the user's checkout. */
      repo: z.string(),
      branch: z.string(),
      /** The branch on which the work lands. */
      target: z.string().nullable(),
    })
    .nullable(),
});
export type Workspace = z.infer<typeof Workspace>;

/** Paths, each with a digest of what it held. */
const Digests = z.array(z.tuple([z.string(), z.string()]));

/** Work that the project's rules have accepted: what is needed to land it later, with no workspace and no hook. */
const Accepted = z.object({
  tip: z.string(),
  /** As the hooks left it. */
  message: z.string(),
});
export type Accepted = z.infer<typeof Accepted>;

/** What the git steps must remember of a worktree. They write it in mid-step, before a change that a crash could cut short. */
export const WorktreeNotes = z.object({
  target: z.string().nullable(),
  /** The task's own change is the difference between this commit and its branch. */
  base: z.string(),
  earlierBases: z.array(z.string()).default([]),
  /** The folder is still being filled, so no agent has worked in it. */
  incomplete: z.boolean().default(false),
  /** What was uncommitted before the setup hook that is now running. */
  beforeSetup: z.array(z.string()).nullable().default(null),
  /** Files that the setup hook left. */
  leftovers: Digests.default([]),
  /** Repositories within the worktree that the setup hook made or changed. */
  leftoverRepositories: Digests.default([]),
  /** The ids of the files that held a secret. A retry from a shell that lacks the secret could not find it again. */
  secretFiles: z.array(z.string()).default([]),
  /** The branch's commits hold setup's leftovers, so they must not become part of the target's history. */
  hasLeftovers: z.boolean().default(false),
  accepted: Accepted.nullable().default(null),
  /** Our merge of the target. `conflicts` is set once it is left for the agent. */
  merge: z.object({ commit: z.string(), conflicts: Digests.nullable() }).nullable().default(null),
  /** The base at which the latest such merge had conflicts. If that is still the base, the merge was given up. */
  conflictedAt: z.string().nullable().default(null),
  /** The commit made for the target, and the branch's tip that it was made from. Noted before the target moves. */
  landing: z.object({ commit: z.string(), tip: z.string() }).nullable().default(null),
});
export type WorktreeNotes = z.infer<typeof WorktreeNotes>;

/** Reads and writes a worktree's notes in its task's record. A write is on disk when it returns. */
export interface NoteKeeper {
  read(): WorktreeNotes | null;
  write(notes: WorktreeNotes | null): void;
}

/** A task's own checkout, as the git steps are given it. */
export interface Worktree extends NonNullable<Workspace["worktree"]> {
  keeper: NoteKeeper;
}

/** A task that has succeeded, as one that comes after it needs to know it. */
export type Dependency = Pick<Task, "id" | "title" | "summary" | "branch" | "target" | "landed" | "commit" | "changes">;

/** All that a task has changed. Paths are from the repository's root. Ticks in the plan do not count. */
export interface Change {
  files: { path: string; status: "added" | "modified" | "deleted"; deletions: number }[];
  /** The git trees, or commits, between which it lies. */
  from: string;
  to: string;
  insertions: number;
  deletions: number;
  /** The files to which it adds a secret, in any of its commits. */
  secretIn: string[];
  /** The folders of caches and builds that were kept out of it. */
  leftOut: string[];
  /** Why the change cannot be verified and landed as it is. */
  problem: null | { reason: "conflict" | "hook" | "land"; detail: string };
}

/** A merge of the target into the task's branch has conflicts, and is left in progress in the worktree. */
export interface Conflict {
  result: "conflict";
  files: string[];
  /** Whether its agent was given these conflicts before, and gave the merge up. */
  isRepeat: boolean;
  detail: string;
}

/** `commit` holds the work, on top of all that has landed. */
export type CaughtUp = { result: "current"; commit: string } | Conflict;
