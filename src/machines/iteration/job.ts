import type { Price, Profile } from "../../agents/profile.ts";
import type { Usage } from "../../contract/run.ts";
import type { Work } from "../../contract/task.ts";
import type { Budgets } from "../../settings/budgets.ts";
import type { Resolved } from "../../settings/setting.ts";
import type { SETTINGS } from "../../settings/table/index.ts";
import type { PaneChoice } from "../worker/effects.ts";
import type { Watchdog } from "../worker/facts.ts";

/** One item of a plan. Its text, and its place among items of the same text, survive edits around it. */
export interface PlanItem {
  file: string;
  text: string;
  occurrence: number;
  /** Whether another item began with this one's text when the plan was read. */
  isPrefix?: boolean;
}

/**
 * Each task setting of the table under its own key, with its default applied and its quantity parsed. Those left out
 * are in the Job in another shape: `agents`, `watchdog` and `pane`.
 */
export type JobSettings = Omit<
  Resolved<typeof SETTINGS.task & typeof SETTINGS.queued>,
  "agent" | "fallback" | "watchdog" | "spawn"
>;

/** A task with every setting decided: all that an iteration needs. It is plain JSON, so that it can be stored. */
export interface Job extends JobSettings {
  id: string;
  title: string;
  host: string;
  cwd: string;
  prompt: string;
  /** Started by `run`: it takes no slot, and waits for no parked agent. */
  immediate: boolean;
  /** The agent, then its fallback. */
  agents: [Profile, ...Profile[]];
  resume?: string;
  /** The totals that the agent last reported for that session, if it was run here. */
  resumedUsage?: Usage;
  /** Budgets for verify commands and hooks. */
  stepBudgets: Budgets;
  watchdog: Watchdog;
  prices: Record<string, Price>;
  pane: PaneChoice | null;
  /** Maps the verify command and each hook to the text that may be shown for it, with any secret masked. */
  titles?: Record<string, string>;
  workspace: "inplace" | "worktree";
  /** Set for a task that counts towards a loop. */
  loop: { until?: string; repeats: boolean; watchesChanges: boolean } | null;
  planItem?: PlanItem;
  /** Set for a task from a shared queue. */
  leaseMs: number | null;
}

export interface StoredRequest extends Work {
  now?: boolean;
  cwd?: string;
  /** Whether the caller was inside tmux or herdr. */
  inMultiplexer?: boolean;
  planItem?: PlanItem;
  /** In a shared queue only: the variables that the request named itself. */
  env?: Record<string, string>;
}
