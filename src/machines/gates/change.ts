import { failedAs } from "../task/record.ts";
import { fail, findingsOf, type Gate, pass } from "./gate.ts";

const FEEDBACK =
  "The previous attempt ended without changing any file, so the task is not done. Nobody is there to answer questions: make a reasonable choice, say which, and make the change. If no change is needed, say why.";

/** An agent that was to change something has done so. */
export const change: Gate = {
  name: "change",
  appliesTo: ({ job }) => job.expectsChange,
  canBeOverruled: true,
  judge(task) {
    const { changed, denied } = findingsOf(task);
    if (changed !== false) return pass(changed ? "it changed something" : "what it changed cannot be told");
    // An agent that was denied a call would only be denied it again.
    if (denied) return fail(failedAs("no-change", "it changed nothing, and was denied a call", "denied"), FEEDBACK);
    return fail(failedAs("no-change", "it changed nothing"), FEEDBACK);
  },
};
