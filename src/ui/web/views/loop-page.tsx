import type { Row } from "../../../contract/row.ts";
import { oneLine } from "../../../text/text.ts";
import { formatDuration } from "../../../text/units.ts";
import { loopActions } from "../../format/presenter/loop-actions.ts";
import { haltOf, restOf } from "../../format/status.ts";
import { useFetched, useLive } from "../live.ts";
import { ActionButtons } from "./acting.tsx";
import { Badge } from "./badge.tsx";
import { Chart } from "./chart.tsx";
import { clockTime, Facts, usageFacts } from "./facts.tsx";
import { Panel } from "./panel.tsx";
import { ago } from "./rows.tsx";

const LATEST = 50;
const SHOWN = ["task", "warning", "parked"] as const;

export function LoopPage() {
  const { client, status, actors, now, lastSeq } = useLive();
  const { loop, lastLoop } = status;
  const { value = [] } = useFetched(
    () => Promise.all(SHOWN.map((event) => client.journal({ event, last: true, limit: LATEST }))),
    SHOWN.map((event) => lastSeq[event]).join(),
  );
  const rows = value.flatMap(({ events }) => events).sort((a, b) => b.seq - a.seq);
  return (
    <article class="page" aria-label="Loop driver">
      <header class="subject">
        <Badge word={loop.phase} tone={status.runs.active > 0 ? "busy" : "idle"} />
        <h2>Loop driver</h2>
        <div class="controls">{!haltOf(status) && <ActionButtons actions={loopActions(status)} />}</div>
        <Facts
          look="figures"
          facts={{
            Host: `${status.host} · pid ${loop.pid}`,
            Up: formatDuration(status.uptimeMs),
            Heartbeat: ago(now - Date.parse(loop.beatAt)),
            Intake: status.intake,
            Concurrency: status.concurrency,
            [lastLoop?.stopped ? "Last loop" : "Loop"]:
              lastLoop && `${restOf(lastLoop, status.intake) ?? "At work"} after ${formatDuration(lastLoop.elapsedMs)}`,
            ...usageFacts(status.usage),
          }}
        />
      </header>
      <Chart machine="loop" position={actors.find(({ machine }) => machine === "loop")} />
      <Panel name="Journal">
        <div class="scroll padded">
          {rows.length === 0 && (
            <p class="empty">
              Nothing has run yet. Add a task here, or with <code>unwedge add</code>.
            </p>
          )}
          {rows.slice(0, LATEST).map((row) => (
            <p key={row.seq} class="entry">
              <time class="soft">{clockTime(row.ts)}</time> {oneLine(newsOf(row), 300)}
            </p>
          ))}
        </div>
      </Panel>
    </article>
  );
}

function newsOf(row: Row): string {
  if (row.event === "task") return `${row.status}${row.reason ? ` (${row.reason})` : ""}: ${row.title}`;
  return "detail" in row ? `${row.event}: ${row.detail}` : row.event;
}
