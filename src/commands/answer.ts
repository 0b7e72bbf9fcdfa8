import { waitFor } from "xstate";
import type { Answer } from "../agents/live/types.ts";
import { Refusal } from "../contract/refusal.ts";
import { actorOf } from "../machines/driver/context.ts";
import { workerOf } from "../machines/driver/observe.ts";
import type { OpenProject } from "../project/project.ts";
import type { Command } from "./command.ts";
import { sendOrRefuse } from "./command.ts";

/** How long an answer waits for a run that this daemon is still adopting. */
const ADOPTION_MS = 10_000;

export const answer: Command<"answer"> = async (project, { params: { id, requestId }, body }) => {
  const { store, driver, views, runs } = project;
  const { taskId } = store.runs.get(id) ?? (await refuseElsewhere(project, id));
  const late = () =>
    new Refusal(
      409,
      `Run ${id} has no open request ${requestId}. It has been answered, withdrawn, or denied for lack of an answer.`,
      "requestId",
    );
  const worker = workerOf(actorOf(driver.getSnapshot().context, taskId));
  if (worker?.getSnapshot().context.run.id !== id) throw late();
  await waitFor(worker, (now) => !now.matches({ live: { channel: "holding" } }), { timeout: ADOPTION_MS }).catch(() => {
    throw new Refusal(503, `Run ${id} is still being adopted. Answer again in a moment.`);
  });

  // The agent may just have withdrawn the request.
  await runs.catchUp(id);
  // Throws if the disk is full, before the answer could be taken and not saved.
  store.db.commit();
  sendOrRefuse(worker, { type: "answer", requestId, answer: readAnswer(body.answer) }, late);
  store.db.commit();
  return views.run(views.facts(id));
};

/** Only the very word `allow` approves anything. */
function readAnswer(text: string): Answer {
  const word = text.trim().toLowerCase();
  if (word === "allow") return { kind: "allow" };
  return word === "deny" ? { kind: "deny", reason: "The user said no.", byPerson: true } : { kind: "text", text };
}

/** For a run that this host does not know. On a shared queue, the refusal names the host that has it. */
async function refuseElsewhere({ queues }: OpenProject, id: string): Promise<never> {
  const owner = (await queues.fleet?.others())?.find(({ workers }) => workers.some((run) => run.id === id));
  if (owner) throw new Refusal(409, `Run ${id} belongs to the host ${owner.name}. Run the command there.`, "id");
  throw new Refusal(404, `No run on this host has the id ${id}.`, "id");
}
