// What the next attempt is told about the one that failed. A gate that turns work down has said why itself.

import { PLAIN } from "../../contract/plain-command.ts";
import type { Row } from "../../contract/row.ts";
import type { Interruption, TaskFacts } from "../../machines/task/record.ts";
import type { RunFacts } from "../../machines/worker/facts.ts";
import type { Store } from "../../store/store.ts";
import { oneLine } from "../../text/text.ts";

const CALLS_RECALLED = 20;

export function feedbackAfter(
  store: Store,
  { ending, feedback, work, run, stop }: TaskFacts,
  attempt: RunFacts | undefined,
  interruption: Interruption | null,
): TaskFacts["feedback"] {
  if (!ending?.reason || !attempt) return feedback;
  const { reason, detail } = ending;
  if (reason === "conflict") {
    const toMend = `The work is done, but other changes have landed meanwhile: ${detail}. The merge is in progress in the workspace. Resolve its conflicts so that both sides' changes are kept, and remove every conflict marker. A binary file has no markers, and holds only your side. Do not start the task again, and do not abort the merge.`;
    return { toMend, stopped: null };
  }
  if (ending.cause === "git-hook")
    return { toMend: `The previous attempt's work is not accepted, since ${detail}\n\nFix that.`, stopped: null };
  if (work || run?.id !== attempt.id || attempt.agent === PLAIN) return feedback;
  // A message that interrupted the attempt says all that the next one needs.
  if (reason === "cancelled" && !stop) return { ...feedback, stopped: null };
  // If the model never answered, the attempt might as well not have been made.
  if (interruption && !attempt.progress.last) return feedback;
  const next = interruption ? "Go on from there." : "Go on from there, and avoid what stopped it.";
  const stopped = `The previous attempt was stopped (${reason}): ${detail}. Its changes are still in the workspace.`;
  return { ...feedback, stopped: `${stopped} ${next}${whatWasDone(store, attempt)}` };
}

/** A fallback agent, or a fresh session, has no other way to know this. */
function whatWasDone({ journal }: Store, { id, progress }: RunFacts): string {
  const calls = journal.read({ runId: id, event: "tool", limit: CALLS_RECALLED, last: true }) as Row<"tool">[];
  const made = calls.map(({ call, failed }) => `- ${oneLine(call)}${failed ? " (failed)" : ""}`);
  const said = progress.result?.fault ? "" : oneLine(progress.text, 1000);
  return [
    made.length > 0 ? `\n\nIts last calls were:\n${made.join("\n")}` : "",
    said && `\n\nIts last message was: ${said}`,
  ].join("");
}
