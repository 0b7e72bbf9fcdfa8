import type { Price, Profile } from "../../agents/profile.ts";
import type { Usage } from "../../contract/run.ts";
import type { Task, Work } from "../../contract/task.ts";
import type { Budgets } from "../../settings/budgets.ts";
import type { Resolved } from "../../settings/setting.ts";
import type { SETTINGS } from "../../settings/table/index.ts";
import type { PaneChoice } from "../worker/effects.ts";
import type { Watchdog } from "../worker/facts.ts";
import type { Gate } from "./facts.ts";

/** One item of a plan. Its text, and its place among items of the same text, survive edits around it. */
export interface PlanItem {
  file: string;
  /** Set if it is a heading with all the checkboxes under it. */
  kind?: "section";
  text: string;
  occurrence: number;
  /** Whether another item began with this one's text when the plan was read. */
  isPrefix?: boolean;
  /** A hash of what it asked for, which tells whether it has been edited since. */
  digest?: string;
  /** Which of its checkboxes were ticked before its task. A failure leaves those ticked. */
  alreadyTicked?: number[];
}

/** A task that has succeeded, as one that comes after it needs to know it. */
export type Dependency = Pick<Task, "id" | "title" | "summary" | "branch" | "target" | "landed" | "commit" | "changes">;

/**
 * Each task setting of the table under its own key, with its default applied and its quantity parsed. Those left out
 * are in the Job in another shape: `agents`, `watchdog` and `pane`.
 */
type JobSettings = Omit<
  Resolved<typeof SETTINGS.task & typeof SETTINGS.queued>,
  "agent" | "fallback" | "review" | "watchdog" | "spawn"
>;

/** A task with every setting decided. It is stored as it is when the task is first claimed. */
export interface ResolvedJob extends JobSettings {
  id: string;
  title: string;
  host: string;
  cwd: string;
  prompt: string;
  /** Started by `run`: it takes no slot, and waits for no parked agent. */
  immediate: boolean;
  /** The agent, then its fallback. */
  agents: [Profile, ...Profile[]];
  reviewer?: Profile;
  resume?: string;

  /** Budgets for verify commands and hooks. */
  stepBudgets: Budgets;
  watchdog: Watchdog;
  prices: Record<string, Price>;
  pane: PaneChoice | null;

  workspace: "inplace" | "worktree";
  planItem?: PlanItem;
}

/** All that an iteration needs to know of its task: the settings, and what is worked out again at each claim. */
export interface Job extends ResolvedJob {
  /** Whether it is an item of a plan or a line of a source. */
  listed: boolean;
  /** Whether it fails as `no-change` if it changes nothing. */
  expectsChange: boolean;
  /** The tasks that it waited for. */
  dependencies: Dependency[];
  /** The project's root. */
  root: string;
  summaryFile: string;
  /** The verify command and each hook, with the text that may be shown for it, in which any secret is masked. */
  titles: Record<string, string>;
  /** The totals that the agent last reported for the session `resume`, if that was run here. */
  resumedUsage?: Usage;
  /** Set for a task of the latest loop. */
  loop: { id: string; until?: string; repeats: boolean; watchesChanges: boolean } | null;
  /** Set for a task from a shared queue. */
  leaseMs: number | null;
}

/** What was asked for, with what is known of where and how it was asked. */
export interface StoredRequest extends Work {
  /** The kind of source from which a loop took it. */
  origin?: "plan" | "source" | "repeat";
  /** The branch that was checked out when it was given. */
  branch?: string;
  /** The names of the secrets in the environment that it was given. */
  secretNames?: string[];
  /** The prompt and the command with their secrets masked, if they hold any. */
  shown?: { prompt: string; command: string | null };
  now?: boolean;
  cwd?: string;
  /** Whether the caller was inside tmux or herdr. */
  inMultiplexer?: boolean;
  planItem?: PlanItem;
  /** The ids of the tasks that must succeed first. */
  after?: string[];
  /** From a shared queue only: those tasks, as they were when this one was claimed. */
  dependencies?: Dependency[];
  /** In a shared queue only: the variables that the request named itself. */
  env?: Record<string, string>;
}

export function withBudgets<AnyJob extends ResolvedJob>(job: AnyJob, changed: Partial<Budgets>): AnyJob {
  const change = (profile: Profile) => ({ ...profile, budgets: { ...profile.budgets, ...changed } });
  return {
    ...job,
    agents: job.agents.map(change),
    reviewer: job.reviewer && change(job.reviewer),
    stepBudgets: { ...job.stepBudgets, ...changed },
  };
}

/** The gates that a task's work has to pass. */
export function gatesOf({ verify, reviewer, approve }: Job): Gate[] {
  const wanted = { verify, review: reviewer, approval: approve };
  return (["verify", "review", "approval"] as const).filter((gate) => wanted[gate]);
}
