// Reads a commit's checks on GitHub. They are check runs, which Actions and apps make, and the older commit statuses.

import * as z from "zod";
import type { Api } from "./api.ts";
import { ifRefused } from "./errors.ts";
import type { ForgeCheck } from "./forge.ts";
import type { Check } from "./model.ts";

const ACTIONS = "github-actions";

const text = z.string().nullish();
const Progress = z.object({ id: z.number(), status: text, conclusion: text, html_url: text });
type Progress = z.infer<typeof Progress>;

const WorkflowRun = Progress.extend({
  name: text,
  workflow_id: z.number(),
  event: z.string(),
  check_suite_id: z.number().optional(),
});
type WorkflowRun = z.infer<typeof WorkflowRun>;

const CheckRun = Progress.extend({
  name: z.string(),
  app: z.object({ slug: text }).nullish(),
  check_suite: z.object({ id: z.number() }).nullish(),
  output: z.object({ title: text, summary: text, text }).optional(),
});
/** `run` is set for a job of Actions. */
type Job = z.infer<typeof CheckRun> & { run?: WorkflowRun };

const Status = z.object({ context: z.string(), state: z.string(), description: text, target_url: text });

const WorkflowRuns = z.object({ workflow_runs: z.array(WorkflowRun) }).transform((page) => page.workflow_runs);
const CheckRuns = z.object({ check_runs: z.array(CheckRun) }).transform((page) => page.check_runs);
const Jobs = z.object({ jobs: z.array(CheckRun) }).transform((page) => page.jobs);
const Statuses = z.object({ statuses: z.array(Status) }).transform((page) => page.statuses);

/** A conclusion that is not listed counts as a failure. */
const STATES: Record<string, Check["state"]> = {
  success: "passed",
  neutral: "skipped",
  skipped: "skipped",
  cancelled: "cancelled",
  stale: "cancelled",
  action_required: "action-required",
  pending: "pending",
};

/** `isPartial` says that the token cannot read check runs, so those of other apps than Actions are missing. */
export async function checksOf(api: Api, repo: string, commit: string) {
  // Workflow runs are read first, so that one which ends meanwhile cannot hide its last job.
  const runs = await api.list(`${repo}/actions/runs?head_sha=${commit}`, WorkflowRuns).catch(ifRefused([404], []));
  const checkRuns = await api
    .list(`${repo}/commits/${commit}/check-runs?filter=latest`, CheckRuns)
    .catch(ifRefused([403], null));
  const statuses = await api.list(`${repo}/commits/${commit}/status`, Statuses);

  const jobs: Job[] = (checkRuns ?? []).map((job) => ({
    ...job,
    run: runs.find((run) => job.check_suite && run.check_suite_id === job.check_suite.id),
  }));
  // A fine-grained token cannot read check runs, but it can read the same jobs through Actions.
  for (const run of checkRuns ? [] : runs)
    for (const job of await api.list(`${repo}/actions/runs/${run.id}/jobs`, Jobs)) jobs.push({ ...job, run });

  const latestRuns = latestOf(runs, workflowOf);
  const checks: ForgeCheck[] = [
    ...currentJobs(jobs, latestRuns).map(({ id, name, run, app, output, ...progress }) => ({
      name,
      state: stateOf(progress),
      report: lines(progress.conclusion, output?.title, output?.summary, output?.text, progress.html_url),
      log: run || app?.slug === ACTIONS ? () => logOf(api, repo, id) : undefined,
    })),
    ...statuses.map(({ context, state, description, target_url }) => ({
      name: context,
      state: STATES[state] ?? "failed",
      report: lines(state, description, target_url),
    })),
    ...latestRuns.flatMap((run) => workflowCheck(run, jobs)),
  ];
  return { checks, isPartial: !checkRuns };
}

/** An edit, a label or a reopening runs a workflow again on the same commit. Two workflows may share a job's name. */
function currentJobs(jobs: Job[], latestRuns: WorkflowRun[]): Job[] {
  const keyOf = ({ run, app, name }: Job) => `${run ? workflowOf(run) : app?.slug} ${name}`;
  const current = new Set(jobs.filter(({ run }) => !run || latestRuns.includes(run)).map(keyOf));
  return latestOf(jobs, keyOf).filter((job) => current.has(keyOf(job)));
}

/** The newest for each key. One that was skipped has judged nothing, so it replaces none that ran. */
function latestOf<T extends Progress>(all: T[], keyOf: (each: T) => string): T[] {
  const ran = ({ conclusion }: T) => Number(conclusion !== "skipped");
  return [
    ...new Map(all.toSorted((a, b) => ran(a) - ran(b) || a.id - b.id).map((each) => [keyOf(each), each])).values(),
  ];
}

function workflowOf({ workflow_id, event }: WorkflowRun): string {
  return `${workflow_id} ${event}`;
}

/** What a workflow's jobs do not show: it has more to start, awaits approval, or ended before it had any. */
function workflowCheck(run: WorkflowRun, jobs: Job[]): ForgeCheck[] {
  const state = stateOf(run) === "action-required" ? "unapproved" : stateOf(run);
  const hasJobs = jobs.some((job) => job.run === run);
  if (state === "passed" || state === "skipped" || (hasJobs && (state === "failed" || state === "cancelled")))
    return [];
  const report = lines("It failed before any job ran. A file in .github/workflows may be invalid.", run.html_url);
  return [{ name: run.name || "a workflow", state, report }];
}

function stateOf({ status, conclusion }: Omit<Progress, "id">): Check["state"] {
  if (status === "waiting") return "unapproved";
  return status === "completed" && conclusion ? (STATES[conclusion] ?? "failed") : "pending";
}

/** A job's log up to its last error, since what follows is clean-up. */
async function logOf(api: Api, repo: string, job: number): Promise<string> {
  const log = await api.text(`${repo}/actions/jobs/${job}/logs`);
  const lastError = log.lastIndexOf("##[error]");
  const end = lastError < 0 ? -1 : log.indexOf("\n", lastError);
  return (end < 0 ? log : log.slice(0, end)).replace(/^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z /gm, "");
}

function lines(...parts: (string | null | undefined)[]): string {
  return parts.filter(Boolean).join("\n");
}
