import type { Budgets } from "./budgets.ts";
import type { Usage } from "./run.ts";
import type { Permissions } from "./settings.ts";

export const BUILT_IN_AGENTS = ["claude", "codex", "pi", "opencode", "gemini"] as const;
export type BuiltInAgent = (typeof BUILT_IN_AGENTS)[number];

/** The agent's name for a plain command. */
export const PLAIN = "command";

/** US dollars for a million tokens. */
export interface Price {
  input: number;
  output: number;
  cached?: number;
}

/** How to read a process's output. */
export interface Dialect {
  /** Null for plain text. */
  like: BuiltInAgent | null;
  progress?: string;
  ignore?: string;
  blocked?: string;
}

/** One agent with every setting decided. */
export interface Profile {
  name: string;
  dialect: Dialect;
  /** Run as given. Without it, the adapter builds argv from the fields below. */
  command?: string[];
  executable?: string;
  args: string[];
  model?: string;
  permissions: Permissions;
  budgets: Budgets;
}

export interface Watchdog {
  tickMs: number;
  action: "kill" | "warn";
}

export interface PaneChoice {
  kind: "auto" | "tmux" | "herdr";
  keepFailed: boolean;
}

/** One item of a plan. Its text, and its place among items of the same text, survive edits around it. */
export interface PlanItem {
  file: string;
  text: string;
  occurrence: number;
  /** Whether another item began with this one's text when the plan was read. */
  isPrefix?: boolean;
}

/** A task with every setting decided: all that an iteration needs. */
export interface Job {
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
  verify?: string;
  hooks: { setup?: string; afterSuccess?: string; afterFailure?: string };
  /** Those shell commands as they may be shown, with any secret masked. */
  titles?: Record<string, string>;
  retries: number;
  backoffMs: number;
  workspace: "inplace" | "worktree";
  land: "keep" | "merge";
  /** Set for a task that counts towards a loop. */
  loop: { until?: string; repeats: boolean; watchesChanges: boolean } | null;
  planItem?: PlanItem;
  /** Set for a task from a shared queue. */
  leaseMs: number | null;
}
