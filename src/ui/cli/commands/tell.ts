import { caller } from "../../../client/caller.ts";
import { untilAnswered } from "../../../client/retry.ts";
import { newId } from "../../../text/ids.ts";
import { connect, type Invocation } from "../invocation.ts";
import { printJson, say } from "../terminal.ts";
import { readPrompt } from "../work.ts";

export default async function tell({
  operands: [prefix = "", text = ""],
  options: { interrupt, json },
}: Invocation<{ interrupt?: boolean; json?: boolean }>): Promise<undefined> {
  const client = connect("always");
  const { taskId } = await client.lookUp(prefix);
  const { status, runs } = await client.task(taskId);
  // With an id of our own, a message whose answer was lost can be sent again without arriving twice.
  const message = { id: newId(), text: text === "-" ? await readPrompt("-") : text, interrupt, caller: caller() };
  const { id } = await untilAnswered(() => client.tell(taskId, message));
  if (json) return void printJson({ id });
  if (status === "queued") say(`Task ${taskId} gets the message when it starts.`);
  else if (status !== "running")
    say(`Task ${taskId} is reopened with the message. To follow it: unwedge logs -f ${taskId}`);
  else if (runs.every(({ outcome }) => outcome)) say(`Task ${taskId} gets the message when its agent next runs.`);
  else say(`Task ${taskId} gets the message ${interrupt ? "at once" : "at its next step, or when its turn ends"}.`);
}
