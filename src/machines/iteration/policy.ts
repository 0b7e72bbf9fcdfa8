import type { TaskReason } from "../../contract/task.ts";
import { addUsage, NO_USAGE } from "../../contract/usage.ts";
import type { Stop } from "../worker/effects.ts";
import type { RunFacts } from "../worker/facts.ts";
import { usageOf } from "../worker/meter.ts";
import type { Lease, TaskEnding, TaskFacts } from "./facts.ts";
import type { Job } from "./job.ts";
import { profileOf, whatIsLeft } from "./steps.ts";

const LONGEST_BACKOFF_MS = 300_000;

/** Failures that another attempt cannot mend, or that have used up what it would need. */
const FINAL = new Set<TaskReason | null>([
  ...(["auth", "quota", "spawn", "wall", "cost", "cancelled", "internal"] as const),
  ...(["conflict", "dirty", "land"] as const),
]);

export const SUCCEEDED: TaskEnding = { status: "succeeded", reason: null, detail: null };

export function newTask(job: Job, { earlier, forgiven }: Lease, iteration: number, note: string | null): TaskFacts {
  const charged = earlier.slice(forgiven);
  return {
    iteration,
    step: "preflight",
    attempt: earlier.at(-1)?.attempt ?? 0,
    retriesUsed: 0,
    agent: job.agents[0].name,
    workspace: null,
    setUp: false,
    runId: null,
    attemptRunId: null,
    spent: {
      ms: charged.reduce(
        (sum, run) => sum + (run.endedAt ? Date.parse(run.endedAt) - Date.parse(run.startedAt) : 0),
        0,
      ),
      usage: charged.map((run) => run.usage).reduce(addUsage, NO_USAGE),
    },
    session: null,
    note,
    retryAt: 0,
    before: null,
    stop: null,
    ending: null,
    landed: false,
    savedRefs: [],
  };
}

export function failed(reason: TaskReason | null, detail: string | null): TaskEnding {
  return { status: reason === "cancelled" ? "cancelled" : "failed", reason, detail };
}

export function endingFor({ reason, detail }: Stop): TaskEnding {
  return failed(reason, detail);
}

/** What a finished worker means for its task. */
export function afterRun(facts: TaskFacts, run: RunFacts): TaskFacts {
  const { outcome, reason = null, detail = null, ms = 0 } = run.end ?? {};
  const stop = reason === "lease-lost" ? { reason, detail: detail ?? "" } : facts.stop;
  const ok = outcome === "succeeded";
  switch (run.role) {
    case "task": {
      const spent = { ms: facts.spent.ms + ms, usage: addUsage(facts.spent.usage, usageOf(run)) };
      return { ...facts, stop, spent, ending: ok ? SUCCEEDED : failed(reason, detail) };
    }
    case "verify":
      return { ...facts, stop, ending: ok ? SUCCEEDED : failed("verify", `\`${run.title}\` failed: ${detail}`) };
    case "setup":
      return { ...facts, stop, setUp: ok, ending: ok ? null : failed("setup", `\`${run.title}\` failed: ${detail}`) };
    default:
      return facts;
  }
}

export function mayRetry(job: Job, facts: TaskFacts): boolean {
  return facts.retriesUsed < job.retries && !FINAL.has(facts.ending?.reason ?? null) && hasAllowance(job, facts);
}

export function hasAllowance(job: Job, facts: TaskFacts): boolean {
  const { wall, cost, tokens } = whatIsLeft(profileOf(job, facts).budgets, facts);
  return !facts.stop && wall !== 0 && cost !== 0 && tokens !== 0;
}

/** Doubles with each retry, less up to half at random, so that tasks which failed together do not return together. */
export function backoffMs(job: Job, facts: TaskFacts, random: number): number {
  if (facts.ending?.reason === "verify") return 0;
  const ceiling = Math.max(job.backoff, LONGEST_BACKOFF_MS);
  return Math.min(ceiling, job.backoff * 2 ** facts.retriesUsed) * (1 - random / 2);
}
