// What a person can do to a task.

import type { Run } from "../../../contract/run.ts";
import type { Task, TaskAction } from "../../../contract/task.ts";
import { oneLine } from "../../../text/text.ts";
import { formatDuration } from "../../../text/units.ts";
import type { Need } from "../needs.ts";
import { changesOf, verdictLine } from "../task.ts";
import type { Action } from "./action.ts";
import type { DiffLine } from "./diff.ts";
import { requestActions } from "./request-actions.ts";
import type { ShownDiff } from "./task-page.ts";

type Named = Pick<Task, "id" | "title">;

/** The budgets that can be extended. A run that spends one is killed for the same name, with hyphens. */
const BUDGETS = ["wall", "tool", "noProgress", "firstToken", "thinking", "provider", "blocked", "cost"];

/**
 * What the task says that it takes now, and a larger budget where that would help. `worker` is its live run on this
 * host, and `diff` its change, if that has been shown.
 */
export function taskActions(task: Task, worker?: Run, diff?: ShownDiff): Action[] {
  const canExtend = task.endedAt ? task.actions.includes("retry") && spentBudget(task) : task.actions.includes("kill");
  return [
    ...(worker?.requests ?? []).flatMap((request) => (worker ? requestActions(worker, request) : [])),
    // A question wants an answer. Taking the work as it is comes second.
    ...(task.waitingFor === "answer"
      ? actionsFor(task, ["tell", "approve"], diff).map(
          (action): Action =>
            action.key === "m" ? { ...action, label: "Answer", look: "primary" } : { ...action, look: undefined },
        )
      : actionsFor(task, ["approve", "tell"], diff)),
    ...(canExtend ? [extendAction(task, worker)] : []),
    ...actionsFor(task, ["retry", "undo", "dismiss", "kill"]),
  ];
}

/** What deals with a need. An approval is left to the task's page, where the diff is. */
export function needActions({ task, offers = [], asked }: Need): Action[] {
  if (asked) return requestActions(asked.run, asked.request);
  const actions = task ? actionsFor(task, [...offers.filter((name) => name !== "approve"), "dismiss"]) : [];
  return actions.map((action) => (action.key === "m" ? { ...action, label: "Answer" } : action));
}

function actionsFor(task: Task, names: TaskAction[], diff?: ShownDiff): Action[] {
  const make = {
    approve: approveAction,
    tell: tellAction,
    retry: retryAction,
    kill: killAction,
    undo: undoAction,
    dismiss: dismissAction,
  };
  // A later task has its work, or the plan no longer wants it.
  const isMoot = (name: TaskAction) =>
    task.settled && task.settled.how !== "dismissed" && (name === "retry" || name === "dismiss");
  return names.flatMap((name) =>
    name !== "answer" && task.actions.includes(name) && !isMoot(name) ? make[name](task, diff) : [],
  );
}

function spentBudget({ reason }: Task): string | undefined {
  return BUDGETS.find((name) => name.toLowerCase() === reason?.replace("-", ""));
}

export function killAction({ id, title }: Named): Action {
  return {
    ...{ id: `kill ${id}`, label: "Kill", key: "x", look: "danger" },
    form: {
      title: `Kill ${id}?`,
      about: [title, "Its processes are ended, and it is not tried again unless you retry it."],
      confirm: "Kill it",
    },
    async run(api, _, { signal }) {
      const { endedAt, status } = await api.cancel(id, { signal });
      if (endedAt && status !== "cancelled")
        return { message: `Nothing was killed: task ${id} had already ${status}.` };
      return { message: `Task ${id} is ${endedAt ? "cancelled" : "being killed"}.` };
    },
  };
}

function dismissAction({ id }: Named): Action {
  return {
    ...{ id: `dismiss ${id}`, label: "Dismiss", key: "d" },
    run: (api, _, { signal }) =>
      api.dismiss(id, { signal }).then(() => ({ message: `Dismissed ${id}. Its work stays.` })),
  };
}

/** It asks first if the task succeeded, since its work would be done and paid for again. */
function retryAction({ id, title, status }: Task): Action {
  const about = [title, "It has succeeded already. A retry does its work again."];
  return {
    ...{ id: `retry ${id}`, label: "Retry", key: "r" },
    form: status === "succeeded" ? { title: `Run ${id} again?`, about, confirm: "Run it again" } : undefined,
    run: (api, _, options) => api.retry(id, options).then(() => ({ message: `Queued ${id} again.`, taskId: id })),
  };
}

export function tellAction({ id, title, status, endedAt }: Task): Action {
  const options = [
    { value: "wait", label: "when it next can" },
    { value: "interrupt", label: "now, interrupting it" },
  ];
  return {
    ...{ id: `tell ${id}`, label: "Tell", key: "m" },
    form: {
      title: `Tell ${id}`,
      about: [title, ...(endedAt ? ["The task has ended, so a message reopens it."] : [])],
      confirm: "Send",
      text: { label: () => "Message", lines: true },
      choice: status === "running" ? { label: "It should read this", options } : undefined,
    },
    async run(api, entry, runOptions) {
      await api.tell(id, { id: entry.id, text: entry.text, interrupt: entry.choice === "interrupt", ...runOptions });
      return { message: "The message is on its way." };
    },
  };
}

/** A message about one line of the task's diff. */
export function noteAction(task: Task, path: string, { kind, number, text }: DiffLine): Action {
  const tell = tellAction(task);
  const place = `${path}:${number}${kind === "removed" ? " of the old version, which you removed" : ""}`;
  const quote = oneLine(text, 300);
  return {
    ...tell,
    id: `note ${task.id} ${place}`,
    form: tell.form && { ...tell.form, title: `Note on ${path}:${number}`, quote },
    run: (api, entry, options) =>
      tell.run(api, { ...entry, text: `A note on ${place}:\n> ${quote}\n\n${entry.text}` }, options),
  };
}

/** Raises one budget. The one that is nearest to being spent, or that ended the task, is offered first. */
function extendAction(task: Task, worker: Run | undefined): Action {
  const { id, title, endedAt } = task;
  const deadline = worker?.deadline && BUDGETS.includes(worker.deadline.budget) ? worker.deadline : null;
  const names = new Set([deadline?.budget ?? spentBudget(task) ?? "wall", ...BUDGETS]);
  return {
    ...{ id: `extend ${id}`, label: "Extend", key: "+" },
    form: {
      title: `Extend ${id}`,
      about: [
        title,
        ...(deadline ? [`Its nearest budget is ${deadline.budget}, of ${formatDuration(deadline.limitMs)}.`] : []),
        ...(endedAt ? ["The task has ended, so it is retried with the new limit."] : []),
      ],
      confirm: "Set it",
      text: {
        label: (budget) => `New limit, such as ${budget === "cost" ? "2.50" : "45m"} or off`,
        initial: (budget) => (budget === deadline?.budget ? formatDuration(2 * deadline.limitMs) : ""),
      },
      choice: { label: "Budget", options: [...names].map((value) => ({ value, label: value })) },
    },
    async run(api, { choice, text }, { caller, ...options }) {
      const budgets = { [choice]: text.trim() };
      await (endedAt ? api.retry(id, { budgets, caller, ...options }) : api.setTask(id, { budgets, ...options }));
      return { message: `Its ${choice} budget is now ${text.trim()}.` };
    },
  };
}

/** Approves the change that the person has been shown. The daemon refuses if the work has moved on from `commit`. */
function approveAction(task: Task, diff?: ShownDiff): Action {
  const { commit, problem } = diff ?? { problem: "Its diff is on the task's page." };
  const overruled = task.verdicts.filter(({ passed }) => !passed).map(verdictLine);
  const { id, title, target } = task;
  const what = [changesOf(task), target && `lands on ${target}`].filter(Boolean).join(" · ");
  return {
    ...{ id: `approve ${id}`, label: "Approve", key: "A", look: "primary" },
    form: {
      title: `Approve ${id}?`,
      about: [title, what, ...overruled, problem ?? ""].filter(Boolean),
      confirm: "Approve it",
    },
    run: (api, _, options) => api.approve(id, { commit, ...options }).then(() => ({ message: `Approved ${id}.` })),
  };
}

function undoAction({ id, title, target }: Task): Action {
  const options = [
    { value: "refuse", label: "change nothing, and name them" },
    { value: "undo", label: "undo them too" },
  ];
  return {
    ...{ id: `undo ${id}`, label: "Undo", key: "U", look: "danger" },
    form: {
      title: `Undo ${id}?`,
      about: [title, `A new commit on ${target} reverts it once the check has passed, and its item is unticked.`],
      confirm: "Undo it",
      choice: { label: "If later tasks were built on it", options },
    },
    async run(api, { choice }, runOptions) {
      const revert = await api.undo(id, { withDependants: choice === "undo", ...runOptions });
      return { message: `Task ${revert.id} reverts it.`, taskId: revert.id };
    },
  };
}
