// Whatever keeps the daemon from working as usual, and how other hosts' runs stand.

import type { LoopSummary } from "../../contract/loop.ts";
import type { Run } from "../../contract/run.ts";
import type { Host, Status } from "../../contract/status.ts";
import type { Task } from "../../contract/task.ts";
import { plural } from "../../text/text.ts";
import { formatMoment } from "../../text/time-of-day.ts";
import { formatDuration } from "../../text/units.ts";
import { withFullStop } from "./task.ts";

export const INTERRUPTED = "The loop was interrupted when its daemon ended, and starts no more tasks.";

export type LoopStatus = Pick<Status, "intake" | "lastLoop" | "halted">;

export interface Alert {
  kind: "degraded" | "stopping" | "halted" | "paused" | "draining" | "dormant" | "parked";
  text: string;
}

/** The most serious first. */
export function alertsOf(status: Status, hosts: Host[], now: number): Alert[] {
  const { degraded, intake, queue, parked, host, windows = [] } = status;
  const halt = haltOf(status);
  const pause =
    hosts.length > 1
      ? `Paused: this host (${host}) starts no more tasks. Other hosts go on.`
      : "Paused: no more tasks are started. Those that run go on.";
  const when = (holds: unknown, kind: Alert["kind"], text: string) => (holds ? [{ kind, text }] : []);
  return [
    ...degraded.flatMap((trouble) => when(true, "degraded", `Degraded: ${trouble}`)),
    ...undeliveredOf(status).flatMap((text) => when(true, "degraded", text)),
    ...when(intake === "paused", "paused", pause),
    ...when(halt, "halted", halt ?? ""),
    ...when(
      isStopping(status.lastLoop) && !halt && intake !== "draining",
      "stopping",
      `The loop is stopping, once its running tasks end: ${status.lastLoop?.detail}.`,
    ),
    ...when(intake === "draining", "draining", "Draining: the daemon stops once its running tasks end."),
    ...when(intake === "dormant" && queue.pending > 0 && !halt, "dormant", "The queue is not being worked."),
    ...windows.flatMap(({ agent, atReserve, resetsAt }) =>
      when(
        atReserve,
        "parked",
        `${agent} is at the loop's reserve for ${formatDuration(Date.parse(resetsAt) - now)} more.`,
      ),
    ),
    ...parked.flatMap(({ agent, until }) =>
      when(true, "parked", `${agent} is parked for ${formatDuration(Date.parse(until) - now)} more.`),
    ),
  ];
}

/** A daemon that was started only to answer a question leaves the last one's loop alone until it is resumed. */
export function isInterrupted({ intake, lastLoop }: Pick<Status, "intake" | "lastLoop">): boolean {
  return intake === "dormant" && lastLoop?.stopped === null;
}

/** Whether a stop rule holds, and the loop waits only for its running tasks. */
export function isStopping(loop: LoopSummary | null): boolean {
  return loop?.stopped === null && loop.detail !== null;
}

/** Why the loop waits to be resumed, if it does. The phase would not do: any running task changes that. */
export function haltOf(status: LoopStatus): string | null {
  if (isInterrupted(status)) return INTERRUPTED;
  if (!status.halted || !status.lastLoop) return null;
  const { stopped, detail } = status.lastLoop;
  // The loop's own count of what waits dates from its end, so it is left out.
  if (stopped === "waiting") return "The loop halted to wait for approvals or answers.";
  return withFullStop(`The loop halted (${stopped})${detail ? `: ${detail}` : ""}`);
}

/** How a loop stands, in a word or two. Null while it is at work. */
export function restOf(lastLoop: LoopSummary, intake: Status["intake"]): string | null {
  if (lastLoop.stopped) return lastLoop.stopped === "done" ? "Done" : `Halted (${lastLoop.stopped})`;
  if (isInterrupted({ intake, lastLoop })) return "Interrupted";
  if (isStopping(lastLoop)) return "Stopping";
  if (intake === "paused") return "Paused";
  return lastLoop.startAt ? `Waiting until ${formatMoment(lastLoop.startAt)}` : null;
}

/** @example "2 active, 8 on other hosts" */
export function activeOf({ active, elsewhere }: Status["runs"]): string {
  return `${active} active${elsewhere ? `, ${elsewhere} on other hosts` : ""}`;
}

export function undeliveredOf({ undelivered = [] }: Partial<Pick<Status, "undelivered">>): string[] {
  return undelivered.map(
    ({ target, count, since, problem }) =>
      `Undelivered since ${formatMoment(since)}: ${plural(count, "notification")} to ${target} (${problem}). Each is tried for a day.`,
  );
}

/** What needs a person, for a monitor's one line. */
export function troublesOf(status: Status, hosts: Host[]): string[] {
  return Object.values(troublesByKind(status, hosts)).flat();
}

export function troublesByKind(status: Status, hosts: Host[]) {
  const {
    degraded,
    halted,
    lastLoop,
    workers,
    failedHooks,
    approvals,
    questions,
    mergeQueue = [],
    undelivered = [],
  } = status;
  return {
    degraded: degraded.map((trouble) => `degraded: ${trouble}`),
    halted: halted ? [`the loop halted (${lastLoop?.stopped})`] : [],
    interrupted: isInterrupted(status) ? ["the loop was interrupted"] : [],
    wedged: workers
      .filter((run) => run.state === "wedged" && run.deadline?.budget !== "grace")
      .map(({ id }) => `run ${id} is wedged`),
    request: workers.filter((run) => run.attention === "blocked").map(({ id }) => `run ${id} waits for a person`),
    approval: approvals.map((id) => `task ${id} waits for approval`),
    question: questions.map((id) => `task ${id} waits for an answer`),
    landing: mergeQueue.flatMap(({ state, taskId }) => (state === "blocked" ? `task ${taskId} cannot land` : [])),
    hook: failedHooks.map(({ taskId }) => `a hook of task ${taskId} failed`),
    undelivered: undelivered.map(({ target }) => `notifications to ${target} do not arrive`),
    host: hosts.filter(({ state }) => state === "unknown").map(({ name }) => `host ${name} is silent`),
  };
}

/** What has become of the task of a run whose host has gone silent. Empty while that run is still its latest word. */
export function movedOn(run: Run, tasks: Task[], hosts: Host[]): string {
  const task = tasks.find(({ id }) => id === run.taskId);
  const successor = hosts
    .filter(({ state }) => state !== "unknown")
    .flatMap(({ workers }) => workers)
    .find(({ taskId, id }) => taskId === run.taskId && id !== run.id);
  if (successor) return `task moved to ${successor.host}`;
  if (task?.status === "queued") return "task went back to the queue";
  return task?.endedAt ? `task has since ${task.status === "cancelled" ? "been cancelled" : task.status}` : "";
}
