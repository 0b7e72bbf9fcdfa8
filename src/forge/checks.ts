// Reads a commit's checks. GitHub has two kinds: check runs, which Actions and apps make, and the older commit statuses.

import { z } from "zod";
import { ForgeRefusal } from "./errors.ts";
import { type Forge, getText, list } from "./gh.ts";
import type { Check } from "./model.ts";

const ACTIONS = "github-actions";

const text = z.string().nullish();
const progress = { status: text, conclusion: text, app: z.object({ slug: text }).nullish() };

const CheckRuns = z
  .object({
    check_runs: z.array(
      z.object({
        ...progress,
        id: z.number(),
        name: z.string(),
        html_url: text,
        output: z.object({ title: text, summary: text, text }),
      }),
    ),
  })
  .transform((page) => page.check_runs);

const CheckSuites = z
  .object({ check_suites: z.array(z.object({ ...progress, latest_check_runs_count: z.int() })) })
  .transform((page) => page.check_suites);

const Statuses = z
  .object({
    statuses: z.array(z.object({ context: z.string(), state: z.string(), description: text, target_url: text })),
  })
  .transform((page) => page.statuses);

/** A conclusion that is not listed counts as a failure. */
const STATES: Record<string, Check["state"]> = {
  success: "passed",
  neutral: "skipped",
  skipped: "skipped",
  cancelled: "cancelled",
  stale: "cancelled",
  action_required: "pending",
  pending: "pending",
};

export interface ForgeCheck extends Check {
  /** What the check says of itself, with a link. */
  report: string;
  /** Set for a job of GitHub Actions, whose log can be read. */
  jobId?: number;
}

export async function checksOf(forge: Forge, commit: string): Promise<ForgeCheck[]> {
  // Suites are read first, so that one which ends meanwhile cannot hide its last job.
  const suites = await list(forge, `/commits/${commit}/check-suites`, CheckSuites);
  const runs = await list(forge, `/commits/${commit}/check-runs?filter=latest`, CheckRuns);
  const statuses = await list(forge, `/commits/${commit}/status`, Statuses);
  const lines = (...parts: (string | null | undefined)[]) => parts.filter(Boolean).join("\n");
  const isSuperseded = (run: (typeof runs)[number]) =>
    stateOf(run) === "cancelled" && runs.some(({ name, id }) => name === run.name && id > run.id);
  return [
    ...runs
      .filter((run) => !isSuperseded(run))
      .map((run) => ({
        name: run.name,
        state: stateOf(run),
        report: lines(run.conclusion, run.output.title, run.output.summary, run.output.text, run.html_url),
        jobId: run.app?.slug === ACTIONS ? run.id : undefined,
      })),
    ...statuses.map(({ context, state, description, target_url }) => ({
      name: context,
      state: STATES[state] ?? "failed",
      report: lines(state, description, target_url),
    })),
    // A workflow may have jobs still to start, or have failed before it had any. Other apps' suites say nothing: GitHub
    // makes one for every app that is installed, and most stay queued for ever.
    ...suites
      .filter((suite) => suite.app?.slug === ACTIONS)
      .filter(
        (suite) => stateOf(suite) === "pending" || (stateOf(suite) === "failed" && !suite.latest_check_runs_count),
      )
      .map((suite) => ({
        name: "a workflow",
        state: stateOf(suite),
        report: "It failed before any job ran. A file in .github/workflows may be invalid.",
      })),
  ];
}

function stateOf({ status, conclusion }: { status?: string | null; conclusion?: string | null }): Check["state"] {
  return status === "completed" && conclusion ? (STATES[conclusion] ?? "failed") : "pending";
}

/** A job's log up to its last error, since what follows is clean-up. Empty if the log has expired or may not be read. */
export async function logOf(forge: Forge, { jobId }: ForgeCheck): Promise<string> {
  if (jobId === undefined) return "";
  const log = await getText(forge, `/actions/jobs/${jobId}/logs`).catch((error) =>
    error instanceof ForgeRefusal ? "" : Promise.reject(error),
  );
  const lastError = log.lastIndexOf("##[error]");
  const end = lastError < 0 ? -1 : log.indexOf("\n", lastError);
  return (end < 0 ? log : log.slice(0, end)).replace(/^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z /gm, "");
}
