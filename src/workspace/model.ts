/** A task's own checkout. It stays the same for the task's life; what changes is kept in the repository. */
export interface Worktree {
  path: string;
  /** The root of the user's checkout. */
  repo: string;
  branch: string;
  /** The branch on which the work lands. */
  target: string | null;
}

export interface Workspace {
  cwd: string;
  /** Null for work in place. */
  worktree: Worktree | null;
}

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
  /** Why the change cannot be verified and landed as it is. */
  problem: null | { reason: "conflict" | "hook" | "land"; detail: string };
}

/** A merge of the target into the task's branch has conflicts, and is left in progress in the worktree. */
export interface Conflict {
  result: "conflict";
  files: string[];
  detail: string;
}

/** `commit` holds the work, on top of all that has landed. */
export type CaughtUp = { result: "current"; commit: string } | Conflict;

export type Landing =
  /** `commit` is null if there was nothing to land. */
  | { result: "landed"; commit: string | null }
  /** The target had moved, and is now merged into the task's branch, which must be verified again. */
  | { result: "behind" }
  | Conflict
  /** The checkout that has the target cannot be updated now. */
  | { result: "dirty"; detail: string };
