import type { PlanItem } from "../plan/item.ts";
import type { Worktree } from "../workspace/model.ts";

/** The change that a landing makes to an item of a plan. */
export interface Tick {
  item: PlanItem;
  checked: boolean;
}

/** Work that has passed its gates, as the git steps of the merge queue need to know it. */
export interface Submission {
  id: string;
  title: string;
  summary: string | null;
  worktree: Worktree;
  /** The commit that has passed the gates. No other lands. */
  tip: string;
  /** The commit that has passed the check already, if one has. */
  checked: string | null;
  ticks: Tick[];
  push: boolean;
  /** The user's environment, which leads to their keys. */
  env: NodeJS.ProcessEnv;
}

/** Something that a person, or time, will remove. */
export interface Obstacle {
  obstacle: string;
}
