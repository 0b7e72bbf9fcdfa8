import { caller } from "../../../client/caller.ts";
import { connect } from "../invocation.ts";
import { say } from "../terminal.ts";

export default async function resume(): Promise<undefined> {
  const { queue, lastLoop } = await connect().resume({ caller: caller() });
  const looping = lastLoop && !lastLoop.stopped;
  say(
    looping
      ? "The loop goes on in the background. See `unwedge tui`, and later `unwedge report`."
      : `Resumed, with ${queue.pending} queued.`,
  );
}
