import { formatDuration } from "../../../text/units.ts";
import { alertActions } from "../../format/presenter/loop-actions.ts";
import { alertsOf } from "../../format/status.ts";
import { useClock, useLive } from "../live.ts";
import { ActionButtons } from "./acting.tsx";
import { Sign } from "./badge.tsx";
import { Prose } from "./prose.tsx";

export function Stale({ since, stranger }: { since: number | null; stranger: boolean }) {
  const now = useClock(1000);
  return (
    <p class="notice warn">
      <Sign tone="warn" />
      <strong role="alert">
        <Prose
          text={
            stranger
              ? "Something else answers at this address. Run `unwedge open` to sign in again."
              : "The daemon does not answer. Reconnecting…"
          }
        />
      </strong>
      {since !== null && `All that you see is stale: it was true ${formatDuration(now - since)} ago.`}
    </p>
  );
}

/** Whatever keeps the daemon from working as usual. The overview has the halt among what needs a person. */
export function Notices() {
  const { status, hosts, now, route } = useLive();
  const notices = alertsOf(status, hosts, now).filter(({ kind }) => kind !== "halted" || route.kind !== "overview");
  return (
    <div>
      {notices.map((alert) => (
        <div key={alert.text} class="notice warn">
          <Sign tone="warn" />
          <p>
            <Prose text={alert.text} />
          </p>
          <ActionButtons actions={alertActions(alert, status)} />
        </div>
      ))}
    </div>
  );
}
