/** @jsxImportSource preact */
import { formatDuration } from "../../../text/units.ts";
import { useClock, useLive } from "../live.ts";
import { Sign } from "./badge.tsx";

export function Stale({ since, stranger }: { since: number | null; stranger: boolean }) {
  const now = useClock(1000);
  return (
    <p class="notice warn">
      <Sign tone="warn" />
      <strong role="alert">
        {stranger
          ? "Something else answers at this address. Run `unwedge open` to sign in again."
          : "The daemon does not answer. Reconnecting…"}
      </strong>
      {since !== null && `All that you see is stale: it was true ${formatDuration(now - since)} ago.`}
    </p>
  );
}

/** Whatever keeps the daemon from working as usual. */
export function Notices() {
  const { status, now } = useLive();
  const intake = {
    open: [],
    dormant: status.queue.pending > 0 ? ["The queue is not being worked. Resume starts it."] : [],
    paused: ["Paused: running tasks go on, and no more are started."],
    draining: ["Draining: the daemon stops once its running tasks end."],
  }[status.intake];
  const notices = [
    ...status.degraded.map((problem) => `Degraded: ${problem}`),
    ...status.parked.map(
      ({ agent, until }) => `${agent} is at a usage limit, and parked for ${formatDuration(Date.parse(until) - now)}.`,
    ),
    ...(status.loop.phase === "halted" ? [`The loop has halted: ${status.lastLoop?.detail}`] : []),
    ...intake,
  ];
  return (
    <div>
      {notices.map((text) => (
        <p key={text} class="notice warn">
          <Sign tone="warn" />
          {text}
        </p>
      ))}
    </div>
  );
}
