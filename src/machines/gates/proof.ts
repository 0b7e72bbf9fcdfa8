import { failedAs } from "../task/record.ts";
import { CANNOT_RUN, commandOf, fail, type Gate, pass, run } from "./gate.ts";

/** With `--prove`, the work's tests fail on the code before it. That they pass on the code after it is the check's to show. */
export const proof: Gate = {
  name: "proof",
  appliesTo: ({ job, facts }) => Boolean(job.prove) && facts.change?.size.files !== 0,
  canBeOverruled: true,
  judge({ job, facts, trials }) {
    if (!facts.change?.hasTests) return unproved("it adds or changes no test");
    const last = trials.at(-1);
    const program = commandOf({ ...job, verify: job.runsTests ?? job.verify });
    if (!last) return run({ role: "baseline", program, where: "new-tests", turn: "shared" });
    if (last.failure === null) return unproved("its tests pass on the code before it too");
    if (last.setupFailed || CANNOT_RUN.has(last.exitCode))
      return unproved(`its tests could not be run on the code before it: ${last.failure}`);
    return pass("its tests fail on the code before it");
  },
};

function unproved(detail: string) {
  return fail(
    failedAs("unproved", detail),
    `The previous attempt's change is still in the workspace, but nothing proves it: ${detail}. Add a test that the project's check runs, which fails without your change and passes with it.`,
  );
}
