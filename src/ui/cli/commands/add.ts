import { findDaemon } from "../../../client/address.ts";
import { Refusal } from "../../../contract/refusal.ts";
import { findProject } from "../../../os/project.ts";
import { connect } from "../invocation.ts";
import { print, printJson, say } from "../terminal.ts";
import { warningsSoFar } from "../warnings.ts";
import { submit, type WorkCall } from "../work.ts";

export default async function add(call: WorkCall): Promise<undefined> {
  if (process.env.UNWEDGE_QUEUE) await requireServe();
  const client = connect("always");
  const id = await submit(client, call);
  if (call.options.json) printJson({ id });
  else print(id);
  for (const warning of await warningsSoFar(client, id)) say(warning, "yellow");
  const status = await client.status().catch(() => null);
  if (status?.intake === "paused") say("The queue is paused. `unwedge resume` starts it again.", "yellow");
  else if (status?.halted)
    say("A loop has halted, and may be holding the queue. `unwedge resume` goes on with it.", "yellow");
}

/** Only `serve` joins a shared queue. A daemon that this command started would put the task in the local one. */
async function requireServe(): Promise<void> {
  const presence = await findDaemon(findProject().stateDir);
  if (presence.daemon !== "stopped" && presence.address.lasting) return;
  throw new Refusal(
    409,
    "UNWEDGE_QUEUE is set, and no daemon here has joined that queue. Run `unwedge serve --detach` first.",
  );
}
