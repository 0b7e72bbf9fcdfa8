// What needs a person, with the actions that deal with it. The words are those of `report`.

import type { Run } from "../../../contract/run.ts";
import type { Task } from "../../../contract/task.ts";
import { plainText } from "../../../text/text.ts";
import { type Need, nextStepOf, questionIn, warningNeedsOf } from "../needs.ts";
import { PLAIN } from "../plain.ts";
import { changesOf } from "../task.ts";
import type { Action } from "./action.ts";
import { requestActions } from "./request-actions.ts";
import { retryAction, tellAction } from "./task-actions.ts";

/** In the order in which they are shown. */
export const NEED_KINDS = ["request", "approval", "question", "failure", "warning", "halt"] as const;

export interface ShownNeed extends Partial<Need> {
  key: string;
  kind: (typeof NEED_KINDS)[number];
  problem: string;
  task?: Task;
  actions: Action[];
}

/** `worker` is the task's live run on this host, which is fresher than the task's own copy. */
export function needsOfTask(saved: Task, worker?: Run): ShownNeed[] {
  const task = { ...saved, runs: saved.runs.map((run) => (run.id === worker?.id ? worker : run)) };
  const kind = kindOf(task);
  const requests = worker?.requests?.map((request) => ({
    kind: "request" as const,
    problem: `It asks${request.kind === "permission" ? " for permission" : ""}: ${plainText(request.text)}`,
    actions: requestActions(worker, request),
  }));
  const next = kind === "approval" ? [{ problem: approvalOf(task) }] : nextStepOf(task);
  const steps = requests?.length ? requests : next.map((need) => ({ ...need, kind, actions: actionsFor(kind, task) }));
  const warnings = warningNeedsOf(task).map((need) => ({ ...need, kind: "warning" as const, actions: [] }));
  return [...steps, ...warnings].map((need, index) => ({ ...need, task, key: `${task.id} ${need.kind} ${index}` }));
}

function approvalOf(task: Task): string {
  const changes = changesOf(task);
  return `Its work waits for your approval${changes ? `: ${changes}` : ""}.`;
}

function kindOf({ waitingFor, endedAt, status, reason, summary }: Task): ShownNeed["kind"] {
  if (waitingFor === "approval") return "approval";
  if (!endedAt) return "request";
  const asked = reason === "blocked" || (reason === "no-change" && questionIn(summary));
  return status === "succeeded" || asked ? "question" : "failure";
}

/** An approval has none, since it is given on the task's page, beside the diff. */
function actionsFor(kind: ShownNeed["kind"], task: Task): Action[] {
  if (kind === "approval") return [];
  if (kind !== "failure" && task.agent !== PLAIN) return [tellAction(task, "Answer")];
  return task.endedAt ? [retryAction(task)] : [];
}
