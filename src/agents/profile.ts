import type { Budgets } from "../settings/budgets.ts";
import type { Permissions } from "../settings/values.ts";
import type { Like } from "./names.ts";

/** US dollars for a million tokens. */
export interface Price {
  input: number;
  output: number;
  cached?: number;
}

/** How to read a process's output. */
export interface Dialect {
  /** Null for plain text. */
  like: Like | null;
  /** Whether the agent runs as a live session, and so prints its two-way protocol. */
  live?: boolean;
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
  /** The model for a task's last retry. */
  escalate?: string;
  permissions: Permissions;
  /** Set as it is launched, if that is within unwedge's sandbox. */
  sandboxed?: boolean;
  budgets: Budgets;
  /** As it was asked for. Left unsaid, it depends on the agent and its version. `dialect.live` has the outcome. */
  live?: boolean;
  /** How long a request is held for a person, in milliseconds. Null denies it at once. */
  ask: number | null;
  /** How often a wedged run is freed before it is killed. */
  rescues: number;
}
