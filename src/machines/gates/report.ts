import { oneLine } from "../../text/text.ts";
import { failedAs } from "../task/record.ts";
import { stoppedShort } from "../task/report.ts";
import { fail, type Gate } from "./gate.ts";

/** The agent has not said that its work is unfinished. Only a person can overrule its word. */
export const report: Gate = {
  name: "report",
  appliesTo: ({ facts }) => stoppedShort(facts),
  canBeOverruled: true,
  judge({ job, facts }) {
    const { status, detail } = facts.report;
    const question = detail || "It did not say what it needs.";
    // A task of a shared queue cannot wait on one host.
    if (status === "blocked" && job.leaseMs !== null) return fail(failedAs("unfinished", question));
    if (status === "blocked") return { result: "hold", for: "answer", objection: question };
    const remains = detail || "It did not say what.";
    return fail(
      failedAs("unfinished", `its agent says that work remains: ${oneLine(remains, 1500)}`),
      `The previous attempt did a part of this task, and its changes are in the workspace. Go on from there, and do not start again. This is what it said remains:\n\n${remains}`,
    );
  },
};
