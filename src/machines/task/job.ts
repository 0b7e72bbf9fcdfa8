import type { Price, Profile } from "../../agents/profile.ts";
import type { Role, Usage } from "../../contract/run.ts";
import type { Work } from "../../contract/task.ts";
import { tokensOf } from "../../contract/usage.ts";
import type { PlanItem } from "../../plan/item.ts";
import type { Budgets } from "../../settings/budgets.ts";
import type { Resolved } from "../../settings/setting.ts";
import type { SETTINGS } from "../../settings/table/index.ts";
import type { Dependency } from "../../workspace/model.ts";
import type { Attached, PaneChoice } from "../worker/effects.ts";
import type { Watchdog } from "../worker/facts.ts";
import type { TaskFacts } from "./record.ts";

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
  /** Set if the check is the project's and not asked for, so that an agent which only answers a question is spared it. */
  checksOnlyChanges?: boolean;
  /** `verify` without the item's own, which may fail on the code before the work for any reason. */
  runsTests?: string;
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

/** What a task of `unwedge undo` takes back: these tasks, their commits, and the ticks of their items. */
export interface Undoing {
  tasks: string[];
  commits: string[];
  items: PlanItem[];
}

/** All that a running task needs to know of itself: the settings, and what is worked out again at each claim. */
export interface Job extends ResolvedJob {
  /** Whether it is an item of a plan or a line of a source. */
  listed: boolean;
  /** Whether an agent's prompt ends by asking for its report. */
  asksForReport: boolean;
  /** Whether it fails as `no-change` if it changes nothing. */
  expectsChange: boolean;
  undoes?: Undoing;
  attached?: Attached;
  /** Its check starts only while fewer than this many run. */
  checkSlots: number;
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
  /** Set for a task of a shared loop: how many agents this host runs itself, and how long its lease on the loop lasts. */
  lends?: { ownSlots: number; leaseMs: number };
  borrowed?: Borrowed;
}

/** One attempt at another host's task. `settings` replace this host's own. */
export interface Borrowed {
  taskId: string;
  attempt: number;
  /** Where it starts, and its folder within the repository. */
  commit: string;
  folder: string;
  settings: Pick<ResolvedJob, "agents" | "hooks" | "setupWhen" | "prices" | "watchdog" | "stepBudgets">;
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
  attached?: Attached;
  cwd?: string;
  /** Whether the caller was inside tmux or herdr. */
  inMultiplexer?: boolean;
  planItem?: PlanItem;
  undoes?: Undoing;
  /** The ids of the tasks that must succeed first. */
  after?: string[];
  /** From a shared queue only: those tasks, as they were when this one was claimed. */
  dependencies?: Dependency[];
  borrowed?: Borrowed;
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

/** Spend and total time are budgets of the whole task, so a retry gets only what earlier attempts left. */
export function budgetsLeft(budgets: Budgets, { spent }: TaskFacts): Budgets {
  const less = (limit: number | null, used: number | null) => limit && Math.max(0, limit - (used ?? 0));
  return {
    ...budgets,
    wall: less(budgets.wall, spent.ms),
    cost: less(budgets.cost, spent.usage.costUsd),
    tokens: less(budgets.tokens, tokensOf(spent.usage)),
  };
}

/** What an attempt, check or hook that is live may use. */
export function budgetsOfRun(job: Job, facts: TaskFacts, role: Role): Budgets {
  return role === "task" ? budgetsLeft(profileOf(job, facts).budgets, facts) : job.stepBudgets;
}

/** The settings of the agent that the task is using now: its own, or its fallback. */
export function profileOf(job: Job, { agent }: TaskFacts): Profile {
  return job.agents.find((profile) => profile.name === agent) ?? job.agents[0];
}

/** Whether a person's work on the task, once handed back, has anything to go through. If not, the agent goes on. */
export function hasGates({ verify, reviewer, approve, planItem, workspace }: Job): boolean {
  return Boolean(verify || reviewer || approve || planItem) || workspace === "worktree";
}
