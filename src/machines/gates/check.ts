import { someOf } from "../../text/text.ts";
import type { TaskInput } from "../task/model.ts";
import { failedAs, type TrialResult } from "../task/record.ts";
import { mayRetry } from "../task/retries.ts";
import {
  CANNOT_RUN,
  commandOf,
  fail,
  type Gate,
  type Judged,
  type Judgement,
  NOTHING,
  pass,
  run,
  type Trial,
} from "./gate.ts";

/** Files that have failed the check land only after this many passes in a row. As many failures in all are final. */
const REPEATS = 3;

export function hasCheck({ job, facts }: TaskInput): boolean {
  return Boolean(job.verify || facts.work?.changesSetup) && !(job.checksOnlyChanges && facts.change?.size.files === 0);
}

/** Whether work that is to be merged is checked alone before it joins the queue: it was red, or a later gate needs it green. */
export function isCheckedFirst({ job, facts }: TaskInput): boolean {
  const weakens = facts.change?.notices.some(({ kind }) => kind === "tests-weakened" || kind === "check-changed");
  return Boolean(facts.red || job.reviewer || job.approve || job.prove || (weakens && !job.undoes));
}

export function checkTrial({ job }: TaskInput) {
  return { role: "verify", program: commandOf(job), where: "work", turn: "shared" } satisfies Trial;
}

const merges = ({ job, facts }: TaskInput) => job.land === "merge" && Boolean(facts.workspace?.worktree);

/**
 * The setup and the verify command pass. A failure counts against the work only once its surroundings have been ruled
 * out. Work that is to be merged is checked by the merge queue, which sends it here if it is red.
 */
export const check: Gate = {
  name: "check",
  appliesTo: (task) => hasCheck(task) && (!merges(task) || isCheckedFirst(task)),
  subject: ({ id, tip, candidate }) => candidate?.commit ?? tip ?? id,
  judge(task) {
    const trial = checkTrial(task);
    const checks = task.trials.filter(({ role }) => role === "verify");
    const [first, last] = [checks[0], checks.at(-1)];
    if (!first || !last) return run(trial);
    const failures = checks.filter(({ failure }) => failure !== null);
    // It may share a port or a database with the check that ran beside it.
    const baselineClashed = task.trials.some(
      ({ role, failure, overlapped }) => role === "baseline" && failure && overlapped,
    );
    const turn = first.failure && first.overlapped && (!first.canShare || baselineClashed) ? "alone" : trial.turn;
    // If it fails only where a check has run before, it trips over what that left.
    const afresh = failures.length > 1 && failures.every(({ wasWarm }) => wasWarm) && checks.at(1)?.failure === null;
    const again: Trial = { ...trial, turn, ...(afresh && { afresh }) };
    if (last.failure === null) {
      const passes = checks.length - 1 - checks.findLastIndex(({ failure }) => failure !== null);
      return passes < passesNeeded(task, failures) ? run(again) : passed(task, failures[0], last);
    }
    // Its workspace may be out of date.
    if (checks.length === 1 && (last.wasWarm || last.overlapped || merges(task)))
      return run({ ...again, afresh: true });
    if (turn === "alone" && !last.wasAlone) return run(again);
    const wasErratic = failures.length < checks.length;
    if (wasErratic && failures.length < REPEATS) return run(again);
    const red = { workId: task.work.id, wasErratic: wasErratic || task.facts.red?.wasErratic === true };
    return { ...blame(task, last, wasErratic), facts: { red } };
  },
};

/** Work that makes the check fail half of the time must not land by luck. */
function passesNeeded(task: Judged, failures: TrialResult[]): number {
  const { red } = task.facts;
  const isSuspect = failures.length > 0 || red?.wasErratic || red?.workId === task.work.id;
  return merges(task) && isSuspect ? REPEATS : 1;
}

function passed(task: Judged, failed: TrialResult | undefined, last: TrialResult): Judgement {
  const detail = task.job.verify ? `\`${checkTrial(task).program.title}\` passed` : "the setup passed";
  if (!failed) return pass(detail);
  const clashed = last.wasAlone === true;
  const runOf = ({ runId = "", output }: TrialResult) => ({ runId, output });
  const notice = { kind: "flaky-check", failed: runOf(failed), passed: runOf(last), clashed } as const;
  return { result: "pass", detail, checksClash: clashed, facts: { notices: [...task.facts.notices, notice] } };
}

function blame(task: Judged, last: TrialResult, wasErratic: boolean): Judgement {
  const { program } = checkTrial(task);
  const baseline = task.trials.find(({ role }) => role === "baseline");
  const onBase: Trial = { role: "baseline", program, where: "base", turn: last.canShare ? "shared" : "alone" };
  if (last.setupFailed) return baseline ? setupFailure(last, baseline) : run({ ...onBase, program: NOTHING });
  if (!baseline && isWorthBaseline(task, last)) return run(onBase);
  const how = wasErratic ? "passes only some of the time, and last failed" : "failed";
  const ending = endingOf(`\`${program.title}\` ${how}: ${last.failure}`, last, baseline);
  return fail(
    ending,
    `The previous attempt did not pass verification: ${ending.detail}. Fix that.${ofIgnored(last)} The check's output ended with:\n\n${last.output}\n`,
  );
}

function setupFailure(failed: TrialResult, baseline: TrialResult): Judgement {
  if (baseline.setupFailed) return fail(failedAs("setup", `${failed.failure}. It fails without the task's change too`));
  return fail(
    failedAs("setup", `${failed.failure}. It passes without the task's change`, "broke-setup"),
    `The project's setup fails on a fresh checkout of your work, and passes without your change: ${failed.failure}. Fix that. If you changed a manifest, bring its lock file up to date.${ofIgnored(failed)} The setup's output ended with:\n\n${failed.output}\n`,
  );
}

function ofIgnored({ lacked = [] }: TrialResult): string {
  if (lacked.length === 0) return "";
  return ` It ran on what was committed, and git ignores these files that you wrote, so it lacked them: ${someOf(lacked, 20)}. If the work needs one, move it or change .gitignore.`;
}

/**
 * Whether to run the check without the task's change: if it seems unable to run at all, or if a loop is about to blame
 * the task for good. A red target alone stops no retry, since the task may be there to turn it green.
 */
function isWorthBaseline(task: Judged, failed: TrialResult): boolean {
  if (task.work.tip === null) return false;
  // One that has begun is seen through, whatever has changed since.
  if (task.facts.run?.step === "trial") return true;
  return CANNOT_RUN.has(failed.exitCode) || (task.job.loop !== null && !mayRetry(task, failedAs("verify", null)));
}

/** The baseline's checkout may fail for reasons of its own, so only the same exit code counts. */
function endingOf(detail: string, { exitCode }: TrialResult, baseline: TrialResult | undefined) {
  if (!baseline?.failure || baseline.setupFailed || baseline.exitCode !== exitCode) return failedAs("verify", detail);
  const why = CANNOT_RUN.get(exitCode);
  return why
    ? failedAs(
        "verify",
        `${detail}. The check cannot run, with or without the task's change: ${why}`,
        "check-cannot-run",
      )
    : failedAs("verify", `${detail}. The check is red without the task's change too`, "red-target");
}
