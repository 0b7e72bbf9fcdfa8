// What every view says of a task: how it ended, what it changed, and where its work is.

import { PLAIN } from "../../contract/plain-command.ts";
import type { Run, Usage } from "../../contract/run.ts";
import type { Task, TaskStatus, Verdict } from "../../contract/task.ts";
import { addUsage, NO_USAGE } from "../../contract/usage.ts";
import { readReply } from "../../text/agent-report.ts";
import { oneLine, plainText, plural } from "../../text/text.ts";
import { formatDollars, formatDuration } from "../../text/units.ts";
import { durationOf } from "./run.ts";

export const STATUSES: TaskStatus[] = ["queued", "running", "succeeded", "failed", "cancelled"];

/** Makes a message fit to stand as a sentence, or as the end of one. */
export function withFullStop(text: string): string {
  const line = oneLine(text, 2000);
  return /[.?!…]$/.test(line) ? line : `${line}.`;
}

export function shortCommit(commit: string): string {
  return commit.slice(0, 10);
}

/** One sentence that is true of the whole task, whatever its last run did. */
export function outcomeOf(task: Task): string {
  const { status, reason, detail } = task;
  if (task.waitingFor === "approval")
    return withFullStop(`Its work waits for your approval${detail ? `: ${detail}` : ""}`);
  if (task.waitingFor === "answer") return `It waits for your answer: ${plainText(detail ?? "")}`;
  if (task.pullRequest?.needs) return withFullStop(task.pullRequest.needs);
  if (task.waitingFor === "checks")
    return `Waiting for ${task.pullRequest ? "its pull request's checks" : "the forge"}.`;
  if (status === "queued") return task.waitingFor ? `In the queue: ${waitOf(task)}.` : "Waiting in the queue.";
  if (status === "running") return "Still running.";
  if (status === "succeeded") return changedNothing(task) ? "Succeeded, and changed nothing." : "Succeeded.";
  const ending = status === "cancelled" ? "Cancelled" : `Failed${reason ? ` (${reason})` : ""}`;
  return `${withFullStop(detail ? `${ending}: ${detail}` : ending)} ${settledOf(task)}`.trim();
}

/** Why a task that has not ended is not running, in a few words. Empty if it only waits for its turn. */
export function waitOf({ waitingFor, detail }: Task): string {
  if (waitingFor === "dependency") return detail ?? "waits for another task";
  return waitingFor ? `waits for ${waitingFor}` : "";
}

/** Whether only a person can send it on. */
export function waitsForPerson({ waitingFor }: Task): boolean {
  return waitingFor === "approval" || waitingFor === "answer";
}

/** What its agent said of the work, without the report's own lines. */
export function accountOf({ summary }: Task): string {
  return readReply(summary ?? "").prose;
}

/** The status that its agent gave. Empty until an attempt has ended well, and for a plain command that gave none. */
export function saidOf({ report, runs }: Task): string {
  const last = runs.at(-1);
  return report.status ?? (last?.outcome === "succeeded" && last.agent !== PLAIN ? "did not say" : "");
}

const BACKING: Record<string, string> = { check: "checked", proof: "proved", review: "reviewed", approval: "approved" };

/** What stands behind a task that has succeeded. @example "checked, reviewed" */
export function backingOf({ status, verdicts, runs }: Task): string {
  if (status !== "succeeded") return "";
  // A gate that a person overruled is no evidence, but the approval is.
  const earned = verdicts.filter(
    ({ gate, passed, detail }) => passed && (gate === "approval" || detail !== "approved"),
  );
  const backing = earned.flatMap(({ gate }) => BACKING[gate] ?? []).join(", ");
  return backing || (runs.at(-1)?.agent === PLAIN ? "only its exit code" : "only the agent's word");
}

export function changedNothing({ changes }: Task): boolean {
  return changes?.files === 0;
}

/** Empty if it changed nothing, or if that is unknown. @example "3 files, +41 -7" */
export function changesOf({ changes }: Task): string {
  if (!changes) return "";
  const { files, insertions, deletions } = changes;
  return files === 0 ? "" : `${plural(files, "file")}, +${insertions} -${deletions}`;
}

/** @example "check: failed (exit code 1)" */
export function verdictLine({ gate, passed, detail }: Verdict): string {
  return `${gate}: ${passed ? "passed" : "failed"}${detail && ` (${oneLine(detail, 300)})`}`;
}

/** For a table's cell. */
export function branchOf(task: Task): string {
  if (!task.landed) return task.branch ?? "-";
  if (task.undoneBy) return "(undone)";
  return changedNothing(task) ? "(changed nothing)" : "(landed)";
}

/** Where the task's work is. Empty if there is none to point to. */
export function placeOf(task: Task): string {
  const { landed, commit, commits, changes, branch, runs } = task;
  const target = task.target ?? "its target";
  if (task.pullRequest) return `Its pull request is ${task.pullRequest.url} (${task.pullRequest.state}).`;
  if (!landed) {
    if (runs.length === 0) return "";
    if (changedNothing(task)) return "Changed nothing.";
    if (!branch) return changes ? "Worked in place." : "";
    // Work is committed when its changes are counted. Until then it may be only in the worktree's files.
    return changes ? `Not landed: its work is on ${branch}.` : `Not landed. Its branch is ${branch}.`;
  }
  const as = commit ? ` as ${commits.map(shortCommit).join(", ")}` : "";
  if (task.undoneBy) return `Landed on ${target}${as}, and undone by ${task.undoneBy}.`;
  if (task.status !== "succeeded") return `Earlier work of it landed on ${target}${as}. Its branch is ${branch}.`;
  if (changedNothing(task) && commits.length <= 1)
    return `Changed nothing, so ${commit ? `only its tick is on ${target}` : `nothing landed on ${target}`}.`;
  if (commit) return `Landed on ${target}${as}.`;
  return changes ? `Nothing to land: ${target} had its change already.` : `Landed on ${target}.`;
}

/** The time that its attempts, checks and hooks have run for. */
export function timeOf({ runs, steps }: Task, now: number): number {
  return [...runs, ...steps].reduce((sum, run) => sum + (run.endedAt || !run.outcome ? durationOf(run, now) : 0), 0);
}

/** Empty if it has not run. @example "claude, 2 tries, 4m10s, $0.41" */
export function effortOf(task: Task, now: number): string {
  const { runs, usage } = task;
  if (runs.length === 0) return "";
  return [
    [...new Set(runs.map((run) => run.agent))].join(" then "),
    ...(runs.length > 1 ? [plural(runs.length, "try", "tries")] : []),
    formatDuration(timeOf(task, now)),
    ...(usage.costUsd === null ? [] : [formatDollars(usage.costUsd)]),
  ].join(", ");
}

/** @example "Attempt 2", "The check" */
export function nameOf({ role, attempt }: Run): string {
  if (role === "task") return `Attempt ${attempt}`;
  if (role === "verify") return "The check";
  return role === "baseline" ? "The check without some or all of the task's change" : `The ${role} hook`;
}

/** A task's status in a word. One that waits for a person or a forge is `queued` to the API, but no turn would start it. */
export function statusWord({ status, waitingFor }: Task): string {
  return waitingFor && waitingFor !== "dependency" ? "waiting" : status;
}

/** @example "3 succeeded, 1 failed" */
export function tallyOf(tasks: Task[]): string {
  const words = tasks.map(statusWord);
  const counts = ["waiting", ...STATUSES].map((word) => [words.filter((other) => other === word).length, word]);
  return counts.flatMap(([count, word]) => (count ? `${count} ${word}` : [])).join(", ");
}

/** Why a task that has ended needs nobody any more. Empty if nothing has settled it. */
export function settledOf({ settled }: Task): string {
  if (settled?.how === "taken-again") return `Task ${settled.by} has since taken its work on.`;
  if (settled?.how === "item-gone") return "Its item has since been ticked, or taken out of the plan.";
  return settled ? "It has been dismissed." : "";
}

export function totalUsage(tasks: Task[]): Usage {
  return tasks.map((task) => task.usage).reduce(addUsage, NO_USAGE);
}
