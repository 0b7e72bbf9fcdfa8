// What the next attempt is told about the one that failed.

import type { Row } from "../../contract/row.ts";
import { PLAIN } from "../../contract/run.ts";
import { NOT_READY } from "../../forge/feedback.ts";
import type { Interruption, TaskInput } from "../../machines/task/effects.ts";
import type { TaskFacts } from "../../machines/task/facts.ts";
import type { RunFacts } from "../../machines/worker/facts.ts";
import { RunFiles } from "../../os/run-files.ts";
import { outputTail } from "../../process/output.ts";
import type { Services } from "../../project/services.ts";
import { oneLine, plainText } from "../../text/text.ts";

const CHECK_OUTPUT_BYTES = 6000;
const CALLS_RECALLED = 20;
const STOPPED = "The previous attempt was stopped";
const UNVERIFIED = "The previous attempt did not pass verification";

export async function noteForNextAttempt(
  { stateDir, store }: Pick<Services, "stateDir" | "store">,
  { facts }: TaskInput,
  attempt: RunFacts | undefined,
  interruption: Interruption | null,
): Promise<string | null> {
  const { reason, detail } = facts.ending ?? {};
  // The attempt ended well, or was interrupted for a message, and that message says all that the next one needs.
  if (reason === null || (reason === "cancelled" && !facts.stop)) return null;
  if (reason === "review") return facts.note;
  if (reason === "verify") {
    return `${UNVERIFIED}: ${detail}. Fix that.${await checkOutput(stateDir, facts)}`;
  }
  if (!attempt || attempt.agent === PLAIN) return facts.note;
  switch (reason) {
    case "checks":
      return facts.note;
    case "no-change":
      return "The previous attempt ended without changing any file, so the task is not done. Nobody is there to answer questions: make a reasonable choice, say which, and make the change. If no change is needed, say why.";
    case "conflict":
      return `The work is done, but other changes have landed meanwhile: ${detail}. The merge is in progress in the workspace. Resolve its conflicts so that both sides' changes are kept, and remove every conflict marker. Do not start the task again, and do not abort the merge.`;
    case "protected":
      return `The previous attempt was refused: ${detail}. Put those files back as they were, and do the task without changing them.`;
    case "secret":
      return `The previous attempt was refused: ${detail}. Take the secret out of those files and out of any commit of yours, or delete them if they are scratch files.`;
  }
  if (facts.runId !== attempt.id) return facts.note;
  const calls = store.journal.read({
    runId: attempt.id,
    event: "tool",
    limit: CALLS_RECALLED,
    last: true,
  }) as Row<"tool">[];
  const done = whatWasDone(attempt, calls);
  // If the model never answered, the attempt might as well not have been made.
  if (interruption && !attempt.progress.last) return facts.note;
  const stopped = `${STOPPED} (${reason}): ${detail}. Its changes are still in the workspace.`;
  // The interrupted attempt may have been mending a failed check, of which a fallback agent has yet to hear.
  const earlier = `${facts.note?.split(STOPPED)[0]?.trimEnd()}\n\n`;
  // What a pull request's reviewer asked for is given only once, and no later check would bring it up again.
  if (facts.note?.startsWith(NOT_READY)) return `${earlier}${stopped} Go on from there.${done}`;
  const failedCheck = facts.note?.startsWith(UNVERIFIED) ? earlier : "";
  if (interruption) return `${failedCheck}${stopped} Go on from there.${done}`;
  return `${stopped} Go on from there, and avoid what stopped it.${done}`;
}

/** A fallback agent, or a fresh session, has no other way to know this. */
function whatWasDone({ progress }: RunFacts, calls: Row<"tool">[]): string {
  const made = calls.map(({ call, failed }) => `- ${oneLine(call)}${failed ? " (failed)" : ""}`);
  const said = progress.result?.fault ? "" : oneLine(progress.text, 1000);
  return [
    made.length > 0 ? `\n\nIts last calls were:\n${made.join("\n")}` : "",
    said && `\n\nIts last message was: ${said}`,
  ].join("");
}

async function checkOutput(stateDir: string, { check }: TaskFacts): Promise<string> {
  if (!check) return "";
  const files = new RunFiles(stateDir, check.runId);
  const tails = await Promise.all(
    (["stdout", "stderr"] as const).map((pipe) => outputTail(files, pipe, CHECK_OUTPUT_BYTES)),
  );
  return ` The check's output ended with:\n\n${plainText(tails.join("")).trim()}\n`;
}
