// What a person can do to a task.

import type { Run } from "../../../contract/run.ts";
import type { Task } from "../../../contract/task.ts";
import { formatDuration } from "../../../text/units.ts";
import { PLAIN } from "../plain.ts";
import { changesOf } from "../task.ts";
import type { Action } from "./action.ts";

type Named = Pick<Task, "id" | "title">;

/** The budgets that can be extended, each with the reason that a run is killed for when it is spent. */
const BUDGETS = {
  wall: "wall",
  tool: "tool",
  noProgress: "no-progress",
  firstToken: "first-token",
  thinking: "thinking",
  provider: "provider",
  blocked: "blocked",
  cost: "cost",
};

/** All that applies to the task now, but for approval, which needs its diff. `worker` is its live run on this host. */
export function taskActions(task: Task, worker?: Run): Action[] {
  const takesMessages = task.agent !== PLAIN;
  const ranOut = Object.values(BUDGETS).some((reason) => reason === task.reason);
  return [
    ...(takesMessages ? [tellAction(task)] : []),
    ...(!task.endedAt || ranOut ? [extendAction(task, worker)] : []),
    task.endedAt ? retryAction(task) : killAction(task),
  ];
}

export function killAction({ id, title }: Named): Action {
  return {
    ...{ id: `kill ${id}`, label: "Kill", key: "x", look: "danger" },
    form: {
      title: `Kill ${id}?`,
      about: [title, "Its processes are ended, and it is not tried again unless you retry it."],
      confirm: "Kill it",
    },
    run: (api, _, { signal }) => api.cancel(id, { signal }).then(() => ({ message: `Task ${id} is being killed.` })),
  };
}

/** It asks first if the task succeeded, since its work would be done and paid for again. */
export function retryAction({ id, title, status }: Task): Action {
  const about = [title, "It has succeeded already. A retry does its work again."];
  return {
    ...{ id: `retry ${id}`, label: "Retry", key: "r" },
    form: status === "succeeded" ? { title: `Run ${id} again?`, about, confirm: "Run it again" } : undefined,
    run: (api, _, options) => api.retry(id, options).then(() => ({ message: `Queued ${id} again.`, taskId: id })),
  };
}

export function tellAction({ id, title, status, endedAt }: Task, label = "Tell"): Action {
  const options = [
    { value: "wait", label: "when it next can" },
    { value: "interrupt", label: "now, interrupting it" },
  ];
  return {
    ...{ id: `tell ${id}`, label, key: "m" },
    form: {
      title: `${label} ${id}`,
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

/** Raises one budget. The one that is nearest to being spent, or that ended the task, is offered first. */
function extendAction({ id, title, endedAt, reason }: Task, worker: Run | undefined): Action {
  const deadline = worker?.deadline && worker.deadline.budget in BUDGETS ? worker.deadline : null;
  const spent = Object.entries(BUDGETS).find(([, ending]) => ending === reason)?.[0];
  const names = new Set([deadline?.budget ?? spent ?? "wall", ...Object.keys(BUDGETS)]);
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
        initial: deadline ? formatDuration(2 * deadline.limitMs) : "",
      },
      choice: { label: "Budget", options: [...names].map((value) => ({ value, label: value })) },
    },
    async run(api, { choice, text }, options) {
      const budgets = { [choice]: text.trim() };
      await (endedAt ? api.retry(id, { budgets, ...options }) : api.setTask(id, { budgets, signal: options.signal }));
      return { message: `Its ${choice} budget is now ${text.trim()}.` };
    },
  };
}

/** Approves the change that the person has been shown. The daemon refuses if the work has moved on from `commit`. */
export function approveAction(task: Task, { commit, problem }: { commit?: string; problem?: string }): Action {
  const { id, title, target } = task;
  const what = [changesOf(task), target && `lands on ${target}`].filter(Boolean).join(" · ");
  return {
    ...{ id: `approve ${id}`, label: "Approve", key: "A", look: "primary" },
    form: { title: `Approve ${id}?`, about: [title, what, problem ?? ""].filter(Boolean), confirm: "Approve it" },
    run: (api, _, options) => api.approve(id, { commit, ...options }).then(() => ({ message: `Approved ${id}.` })),
  };
}
