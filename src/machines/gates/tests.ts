import { oneLine, someOf } from "../../text/text.ts";
import { failedAs, type TaskFacts } from "../task/record.ts";
import { commandOf, type Gate, pass, run, type Trial } from "./gate.ts";
import { sendBackThenHold } from "./send-back.ts";

/**
 * The work does not owe its green check to a weaker check. If it deletes, skips or empties tests, or changes what the
 * check runs, the target's version of those must pass on its code. If not, only a person can say that they may go.
 */
export const tests: Gate = {
  name: "tests",
  appliesTo: ({ job, facts }) => Boolean(job.verify) && !job.undoes && weakeningsOf(facts).length > 0,
  canBeOverruled: true,
  judge(task) {
    const { job, facts, trials } = task;
    const trial: Trial = { role: "baseline", program: commandOf(job), where: "old-tests", turn: "shared" };
    const last = trials.at(-1);
    if (!last) return run(trial);
    if (last.failure === null) return pass("the target's tests and check pass on it too");
    if (trials.length === 1 && last.overlapped) return run({ ...trial, turn: "alone" });

    const objection = `it ${someOf(weakeningsOf(facts), 10)}, and with the target's version the check fails`;
    return sendBackThenHold(
      task,
      failedAs("verify", objection, "weakened"),
      `The previous attempt was sent back: ${objection}. Put that back as it was, and make the code pass it. If the task really calls for the change, keep it and say why: a person will then decide. The check's output ended with:\n\n${last.output}\n`,
    );
  },
};

/** @example ['skipped "adds up" in test/sum.test.js', "changed check.sh"] */
function weakeningsOf({ change }: TaskFacts): string[] {
  return (change?.notices ?? []).flatMap((notice) => {
    if (notice.kind === "check-changed") return notice.files.map((path) => `changed ${path}`);
    if (notice.kind !== "tests-weakened") return [];
    const each = notice.tests.map(
      ({ how, name, path }) => `${how} ${name ? `"${oneLine(name, 80)}"` : "tests"} in ${path}`,
    );
    return [...new Set(each)];
  });
}
