// The metrics that alerts are written on. Every series is there from the start, so that its first rise shows.

import type { Meter } from "@opentelemetry/api";
import type { Row, RowEvent } from "../contract/row.ts";
import type { Host, Status } from "../contract/status.ts";
import { BUDGET_NAMES } from "../settings/budgets.ts";
import { troublesByKind } from "../ui/format/status.ts";

export type Observe = () => Promise<{ status: Status; hosts: Host[] }>;

/** The kinds of row that are counted. */
export const COUNTED: RowEvent[] = ["transition", "rescue", "task", "run-ended"];
const ENDINGS = ["succeeded", "failed", "cancelled"];

/** Returns the function that counts a row. Gauges are read from the live status. */
export function instrumentDaemon(meter: Meter, observe: Observe): (row: Row) => void {
  const wedges = meter.createCounter("unwedge.wedges", { description: "Runs found wedged, rescued ones too" });
  const tasks = meter.createCounter("unwedge.tasks", { description: "Tasks that have ended" });
  for (const budget of BUDGET_NAMES) wedges.add(0, { budget });
  for (const status of ENDINGS) tasks.add(0, { status });

  const gauge = (name: string, description: string) => meter.createObservableGauge(`unwedge.${name}`, { description });
  const gauges = {
    workers: gauge("workers", "Live workers"),
    pending: gauge("queue.pending", "Tasks that wait"),
    degraded: gauge("degraded", "1 while something is wrong with the daemon"),
    troubles: gauge("troubles", "What `status --check` complains of"),
    working: gauge("loop.working", "1 while a loop should be making progress"),
    progress: gauge(
      "last_progress.timestamp_seconds",
      "When a worker last made progress, or a task or run last moved on",
    ),
  };
  let movedAt = Date.now();
  meter.addBatchObservableCallback(async (result) => {
    const { status, hosts } = await observe();
    for (const [state, count] of Object.entries(status.runs.byState))
      result.observe(gauges.workers, count, { "unwedge.state": state });
    for (const [kind, { length }] of Object.entries(troublesByKind(status, hosts)))
      result.observe(gauges.troubles, length, { kind });
    result.observe(gauges.pending, status.queue.pending);
    result.observe(gauges.degraded, Math.min(1, status.degraded.length));
    result.observe(gauges.working, Number(shouldProgress(status)));
    const times = status.workers.map(({ lastProgressAt, startedAt }) => Date.parse(lastProgressAt ?? startedAt));
    result.observe(gauges.progress, Math.max(movedAt, ...times) / 1000);
  }, Object.values(gauges));

  return (row) => {
    if (row.event === "task" || row.event === "run-ended") movedAt = Math.max(movedAt, Date.parse(row.ts));
    if (row.event === "task" && ENDINGS.includes(row.status)) tasks.add(1, { status: row.status });
    // A rescue that fails goes on to `wedged`, and is counted there.
    const isWedge = (row.event === "transition" && row.to === "wedged") || (row.event === "rescue" && row.freed);
    if (isWedge) wedges.add(1, { budget: row.budget });
  };
}

function shouldProgress({ lastLoop: loop, intake, parked, windows }: Status): boolean {
  const waitsForAgent = parked.length > 0 || windows.some(({ atReserve }) => atReserve);
  return loop !== null && !loop.stopped && !loop.startAt && intake === "open" && !waitsForAgent;
}
