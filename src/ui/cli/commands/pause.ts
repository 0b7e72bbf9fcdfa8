import { plural } from "../../../text/text.ts";
import { connect } from "../invocation.ts";
import { say } from "../terminal.ts";

export default async function pause(): Promise<undefined> {
  const { runs, queue } = await connect().pause();
  say(
    `Paused, with ${plural(runs.active, "worker")} left running and ${queue.pending} queued. \`unwedge resume\` goes on.`,
  );
}
