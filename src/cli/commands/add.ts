import { connect } from "../invocation.ts";
import { print, printJson, say } from "../terminal.ts";
import { submit, type WorkCall } from "../work.ts";

export default async function add(call: WorkCall): Promise<undefined> {
  const client = connect("always");
  const id = await submit(client, call);
  if (call.options.json) printJson({ id });
  else print(id);
  const status = await client.status().catch(() => null);
  if (status?.intake === "paused") say("The queue is paused. `unwedge resume` starts it again.", "yellow");
  else if (status?.loop.phase === "halted")
    say("A loop has halted, and may be holding the queue. `unwedge resume` goes on with it.", "yellow");
}
