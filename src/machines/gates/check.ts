import { shellLine } from "../../text/text.ts";
import { failedAs, type TrialResult } from "../task/record.ts";
import { mayRetry } from "../task/retries.ts";
import { fail, type Gate, type Judged, pass, run, type Trial } from "./gate.ts";

/** What a shell's exit code means when it could not run a program at all. */
const CANNOT_RUN = new Map<number | null, string>([
  [126, "a program is not executable"],
  [127, "a program is not found"],
]);

/** The verify command passes. A failure counts against the work only once its surroundings have been ruled out. */
export const check: Gate = {
  name: "check",
  appliesTo: ({ job }) => Boolean(job.verify),
  subject: ({ id, tip }) => tip ?? id,
  judge(task) {
    const { verify: shell = "", titles } = task.job;
    const title = titles[shell] ?? shell;
    const trial: Trial = { role: "verify", program: { shell, title }, where: "workspace", turn: "shared" };
    const checks = task.trials.filter(({ role }) => role === "verify");
    const last = checks.at(-1);
    if (!last) return run(trial);
    if (last.failure === null) return pass(`\`${title}\` passed`);
    // It may share a port or a database with the check that ran beside it.
    if (last.overlapped && checks.length === 1) return run({ ...trial, turn: "alone" });

    const baseline = task.trials.find(({ role }) => role === "baseline");
    if (!baseline && isWorthBaseline(task, last)) return run(baselineOf(task, title));
    const ending = endingOf(`\`${title}\` failed: ${last.failure}`, last, baseline);
    return fail(
      ending,
      `The previous attempt did not pass verification: ${ending.detail}. Fix that. The check's output ended with:\n\n${last.output}\n`,
    );
  },
};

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

/** Its checkout is new, and so is set up first. A failed setup says nothing about the check, so it reads as a pass. */
function baselineOf({ job: { verify = "", hooks } }: Judged, title: string): Trial {
  const shell = hooks.setup ? `${shellLine(["/bin/sh", "-c", hooks.setup])} || exit 0\n${verify}` : verify;
  return { role: "baseline", program: { shell, title }, where: "base", turn: "alone" };
}

/** The baseline's checkout may fail for reasons of its own, so only the same exit code counts. */
function endingOf(detail: string, { exitCode }: TrialResult, baseline: TrialResult | undefined) {
  if (!baseline?.failure || baseline.exitCode !== exitCode) return failedAs("verify", detail);
  const why = CANNOT_RUN.get(exitCode);
  return why
    ? failedAs(
        "verify",
        `${detail}. The check cannot run, with or without the task's change: ${why}`,
        "check-cannot-run",
      )
    : failedAs("verify", `${detail}. The check is red without the task's change too`, "red-target");
}
