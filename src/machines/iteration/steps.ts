import type { Profile } from "../../agents/profile.ts";
import type { Role } from "../../contract/run.ts";
import { PLAIN } from "../../contract/run.ts";
import { NO_USAGE, tokensOf } from "../../contract/usage.ts";
import type { Budgets } from "../../settings/budgets.ts";
import { oneLine } from "../../text/text.ts";
import type { Launch } from "../worker/effects.ts";
import type { RunSpec } from "../worker/facts.ts";
import type { TaskFacts } from "./facts.ts";
import type { Job } from "./job.ts";

export interface Assignment {
  spec: RunSpec;
  launch: Launch;
}

/** The worker for an attempt at the task itself. */
export function attemptOf(job: Job, facts: TaskFacts): Assignment {
  const profile = profileOf(job, facts);
  const { session, note, attempt } = facts;
  const resumable = session?.agent === profile.name && !profile.command ? session : null;
  const resume = resumable?.id ?? (attempt === 1 && profile === job.agents[0] ? job.resume : undefined);
  const { spec, launch } = shellOf(job, facts, "task", "");
  return {
    spec: {
      ...spec,
      agent: profile.name,
      title: job.title,
      dialect: profile.dialect,
      model: profile.model ?? null,
      budgets: whatIsLeft(profile.budgets, facts),
      prices: job.prices,
      sessionUsage: resumable?.usage ?? (resume ? job.resumedUsage : undefined) ?? NO_USAGE,
    },
    launch: {
      ...launch,
      program: { profile, resume },
      stdin: [job.prompt, note].filter(Boolean).join("\n\n"),
      pane: job.pane,
    },
  };
}

/** The worker for a verify command or a hook. */
export function shellOf(job: Job, facts: TaskFacts, role: Role, shell: string): Assignment {
  const { runId, attempt, workspace, ending } = facts;
  const env = {
    UNWEDGE_TASK_ID: job.id,
    UNWEDGE_TASK_TITLE: job.title,
    UNWEDGE_ATTEMPT: String(attempt),
    UNWEDGE_ITERATION: String(facts.iteration),
    UNWEDGE_BRANCH: workspace?.worktree?.branch ?? "",
    UNWEDGE_REASON: (role === "afterFailure" && ending?.reason) || "",
  };
  return {
    spec: {
      ...shellSpec(job.titles?.[shell] ?? shell, job.stepBudgets),
      id: runId ?? "",
      taskId: job.id,
      role,
      attempt,
      host: job.host,
      cwd: workspace?.cwd ?? job.cwd,
      watchdog: job.watchdog,
    },
    launch: { program: { shell }, stdin: "", owner: job.id, env, pane: null, leaseMs: job.leaseMs },
  };
}

export function shellSpec(shell: string, budgets: Budgets) {
  const dialect = { like: null };
  return { agent: PLAIN, title: oneLine(shell), dialect, model: null, budgets, prices: {}, sessionUsage: NO_USAGE };
}

/** Spend and total time belong to the task, so a retry gets no new allowance of them. */
export function whatIsLeft(budgets: Budgets, { spent }: TaskFacts): Budgets {
  const less = (limit: number | null, used: number | null) => limit && Math.max(0, limit - (used ?? 0));
  return {
    ...budgets,
    wall: less(budgets.wall, spent.ms),
    cost: less(budgets.cost, spent.usage.costUsd),
    tokens: less(budgets.tokens, tokensOf(spent.usage)),
  };
}

export function profileOf(job: Job, { agent }: TaskFacts): Profile {
  return job.agents.find((profile) => profile.name === agent) ?? job.agents[0];
}
