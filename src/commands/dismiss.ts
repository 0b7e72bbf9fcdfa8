import { Refusal } from "../contract/refusal.ts";
import { command } from "../scheduler/at-rest.ts";
import { accepted, type Command, ownRecord } from "./command.ts";

export const dismiss: Command<"dismiss"> = async (project, { params: { id } }) => {
  const { store, queues } = project;
  const { facts, status, endedAt } = await ownRecord(project, id);
  if (command(store, id, { type: "dismiss" })) store.journal.append({ event: "dismissed", taskId: id });
  else if (!endedAt) throw new Refusal(409, `Task ${id} has not ended. To give it up: \`unwedge kill ${id}\``, "id");
  else if (!facts?.ending?.dismissed)
    throw new Refusal(409, `Task ${id} has nothing to dismiss: it ended as ${status}.`, "id");
  store.db.commit();
  await accepted(project, id);
  return queues.get(id);
};
