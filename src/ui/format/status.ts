import type { Status } from "../../contract/status.ts";
import { formatDuration } from "../../text/units.ts";

/** Why work is not being started, if there is a reason. */
export function waitsOf(status: Status, now: number): string[] {
  const held = holdUpOf(status);
  return [
    ...(status.intake === "draining" ? ["Stopping once the running tasks have ended."] : []),
    ...(held ? [held] : []),
    ...status.parked.map(
      ({ agent, until }) => `${agent} is parked for ${formatDuration(Date.parse(until) - now)} more.`,
    ),
  ];
}

/** Why work waits for a `resume`, if it does. */
export function holdUpOf({ intake, halted, lastLoop, queue }: Status): string | null {
  if (intake === "paused") return "Paused: no more tasks are claimed.";
  if (halted) return `The loop halted (${lastLoop?.stopped}): ${lastLoop?.detail}`;
  return intake === "dormant" && queue.pending > 0 ? "The queue is not being worked." : null;
}
