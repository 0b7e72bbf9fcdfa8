import { someFiles } from "../../text/text.ts";
import { failedAs } from "../task/record.ts";
import { fail, findingsOf, type Gate, pass } from "./gate.ts";

/** No secret of the task's environment leaves its worktree. Work in place goes nowhere, so it is not searched. */
export const secrets: Gate = {
  name: "secrets",
  appliesTo: ({ facts }) => Boolean(facts.workspace?.worktree),
  // A commit that was added and then undone leaves the change as it was, and the secret in the history.
  subject: ({ id, tip }) => tip ?? id,
  judge(task) {
    const { secretIn } = findingsOf(task);
    if (secretIn.length === 0) return pass("it holds no secret of its environment");
    const detail = `its change holds a secret of its environment, in ${someFiles(secretIn)}`;
    return fail(
      failedAs("secret", detail),
      `The previous attempt was refused: ${detail}. Take the secret out of those files and out of any commit of yours, or delete them if they are scratch files.`,
    );
  },
};
