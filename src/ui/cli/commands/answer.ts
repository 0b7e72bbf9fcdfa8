import { Refusal } from "../../../contract/refusal.ts";
import type { Run, RunRequest } from "../../../contract/run.ts";
import { oneLine } from "../../../text/text.ts";
import { requestLines } from "../../format/live.ts";
import { connect, type Invocation } from "../invocation.ts";
import { printJson, say } from "../terminal.ts";

export default async function answer({
  operands: [prefix = "", text = ""],
  options: { request: requestId, json },
}: Invocation<{ request?: string; json?: boolean }>): Promise<undefined> {
  const client = connect("always");
  const { taskId, runId } = await client.lookUp(prefix);
  const { runs, steps } = await client.task(taskId);
  const run = [...runs, ...steps].find(({ id, outcome }) => (runId ? id === runId : !outcome));
  if (!run) throw new Refusal(409, `Task ${taskId} is not running, so it waits for no answer. ${USE_TELL}`);
  const request = run.requests?.find(({ id }) => id === requestId);
  const { id, kind, text: asked } = request ?? (requestId ? { id: requestId, kind: "", text: "" } : onlyRequest(run));
  const after = await client.answer(run.id, id, { answer: text });
  if (json) return void printJson(after);
  const word = text.trim().toLowerCase();
  const permission = word === "allow" ? "Allowed" : "Denied, with your words as the reason";
  say(`${word === "deny" ? "Denied" : kind === "permission" ? permission : "Answered"}: ${oneLine(asked)}`);
}

const USE_TELL = "To say something to it, use `unwedge tell`.";

function onlyRequest(run: Run): RunRequest {
  const [first, ...others] = run.requests ?? [];
  if (!first) {
    const why = "Any that it had was answered, or denied for lack of an answer.";
    throw new Refusal(409, `Run ${run.id} has no open request. ${why} ${USE_TELL}`);
  }
  if (others.length === 0) return first;
  const lines = [first, ...others].flatMap((request) => requestLines(run, request));
  throw new Refusal(400, [`Run ${run.id} has several open requests. Pick one with --request.`, ...lines].join("\n"));
}
