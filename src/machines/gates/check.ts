import { someOf } from "../../text/text.ts";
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

/** The setup and the verify command pass. A failure counts against the work only once its surroundings have been ruled out. */
export const check: Gate = {
  name: "check",
  appliesTo: ({ job, facts }) =>
    Boolean(job.verify || facts.work?.changesSetup) && !(job.checksOnlyChanges && facts.change?.size.files === 0),
  subject: ({ id, tip }) => tip ?? id,
  judge(task) {
    const program = commandOf(task.job);
    const trial: Trial = { role: "verify", program, where: "work", turn: "shared" };
    const checks = task.trials.filter(({ role }) => role === "verify");
    const last = checks.at(-1);
    if (!last) return run(trial);
    if (last.failure === null) return pass(task.job.verify ? `\`${program.title}\` passed` : "the setup passed");
    // Its workspace may be out of date, or it may share a port or a database with the check that ran beside it.
    if (checks.length === 1 && (last.wasWarm || last.overlapped)) return run({ ...trial, turn: "alone", afresh: true });

    const baseline = task.trials.find(({ role }) => role === "baseline");
    const onBase: Trial = { role: "baseline", program, where: "base", turn: "alone" };
    if (last.setupFailed) return baseline ? setupFailure(last, baseline) : run({ ...onBase, program: NOTHING });
    if (!baseline && isWorthBaseline(task, last)) return run(onBase);
    const ending = endingOf(`\`${program.title}\` failed: ${last.failure}`, last, baseline);
    return fail(
      ending,
      `The previous attempt did not pass verification: ${ending.detail}. Fix that.${ofIgnored(last)} The check's output ended with:\n\n${last.output}\n`,
    );
  },
};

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
