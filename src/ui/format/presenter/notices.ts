// Whatever keeps the daemon from working as usual, and how other hosts' runs stand.

import type { Run } from "../../../contract/run.ts";
import type { Host, Status } from "../../../contract/status.ts";
import type { Task } from "../../../contract/task.ts";
import { formatDuration } from "../../../text/units.ts";
import { withFullStop } from "../task.ts";

export interface Notice {
  kind: "degraded" | "halted" | "paused" | "draining" | "dormant" | "parked";
  text: string;
}

/** The most serious first. */
export function noticesOf(status: Status, hosts: Host[], now: number): Notice[] {
  const { degraded, intake, queue, parked, host } = status;
  const halt = haltOf(status);
  const pause =
    hosts.length > 1
      ? `Paused: this host (${host}) starts no more tasks. Other hosts go on.`
      : "Paused: no more tasks are started. Those that run go on.";
  const when = (holds: unknown, kind: Notice["kind"], text: string) => (holds ? [{ kind, text }] : []);
  return [
    ...degraded.flatMap((trouble) => when(true, "degraded", `Degraded: ${trouble}`)),
    ...when(intake === "paused", "paused", pause),
    ...when(halt, "halted", halt ?? ""),
    ...when(intake === "draining", "draining", "Draining: the daemon stops once its running tasks end."),
    ...when(intake === "dormant" && queue.pending > 0 && !halt, "dormant", "The queue is not being worked."),
    ...parked.flatMap(({ agent, until }) =>
      when(true, "parked", `${agent} is parked for ${formatDuration(Date.parse(until) - now)} more.`),
    ),
  ];
}

/** Why the loop halted, until it is resumed or dismissed. The phase would not do: any running task changes that. */
export function haltOf({ halted, lastLoop }: Status): string | null {
  if (!halted || !lastLoop) return null;
  return withFullStop(`The loop halted (${lastLoop.stopped})${lastLoop.detail ? `: ${lastLoop.detail}` : ""}`);
}

/** What has become of the task of a run whose host has gone silent. Empty while that run is still its latest word. */
export function movedOn(run: Run, tasks: Task[], hosts: Host[]): string {
  const task = tasks.find(({ id }) => id === run.taskId);
  const successor = hosts
    .filter(({ state }) => state !== "unknown")
    .flatMap(({ workers }) => workers)
    .find(({ taskId, id }) => taskId === run.taskId && id !== run.id);
  if (successor) return `its task moved to ${successor.host}`;
  if (task?.status === "queued") return "its task went back to the queue";
  return task?.endedAt ? `its task has since ${task.status === "cancelled" ? "been cancelled" : task.status}` : "";
}
