// What a person can do to the queue and the loop.

import { PLAIN } from "../../../contract/plain-command.ts";
import type { Host, Status } from "../../../contract/status.ts";
import { spendOf } from "../run.ts";
import { type Alert, isInterrupted, isStopping } from "../status.ts";
import type { Action } from "./action.ts";

/** Pauses, or undoes a pause. It never brings a halted loop back: that spends, so it has an action that asks first. */
export function pauseAction({ intake }: Status): Action {
  if (intake !== "paused")
    return {
      ...{ id: "pause", label: "Pause", key: "p" },
      run: (api, _, { signal }) => api.pause({ signal }).then(() => ({ message: "Paused." })),
    };
  return {
    ...{ id: "unpause", label: "Unpause", key: "p" },
    async run(api, _, { signal }) {
      // The view may be a moment behind, and with no pause to undo, `resume` goes on with a halted loop.
      if ((await api.status({ signal })).intake === "paused") await api.resume({ signal });
      return { message: "No longer paused." };
    },
  };
}

export const WAKE: Action = {
  ...{ id: "wake", label: "Work the queue", key: "W" },
  run: (api, _, { signal }) => api.wake({ signal }).then(() => ({ message: "The queue is being worked." })),
};

/** Stop for a loop at work; resume and stop for one that was interrupted; resume and dismiss for one that has halted. */
export function loopActions(status: Status): Action[] {
  if (status.halted) return [resumeAction(status), DISMISS];
  if (isInterrupted(status)) return [GO_ON, STOP];
  if (isStopping(status.lastLoop)) return [STOP_NOW];
  return status.lastLoop?.stopped === null ? [STOP] : [];
}

/** The actions that deal with an alert. */
export function alertActions({ kind }: Alert, status: Status): Action[] {
  return kind === "halted" ? loopActions(status) : kind === "dormant" ? [WAKE] : [];
}

const GO_ON: Action = {
  ...{ id: "resume", label: "Resume the loop", key: "R" },
  form: { title: "Resume the loop?", about: ["It goes on where it was, under the same limits."], confirm: "Resume it" },
  run: (api, _, { signal }) => api.wake({ signal }).then(() => ({ message: "Resumed." })),
};

const STOP: Action = {
  ...{ id: "stop", label: "Stop the loop", key: "S", look: "danger" },
  form: {
    title: "Stop the loop?",
    about: ["It starts no more tasks. You can resume it later."],
    confirm: "Stop it",
    choice: {
      label: "Running tasks",
      options: [
        { value: "finish", label: "let them finish" },
        { value: "cancel", label: "cancel them" },
      ],
    },
  },
  async run(api, { choice }, { signal }) {
    await api.stopLoop({ now: choice === "cancel", signal });
    return { message: "The loop is stopping." };
  },
};

const STOP_NOW: Action = {
  ...{ id: "stop now", label: "Stop now", key: "S", look: "danger" },
  form: { title: "Stop the loop now?", about: ["Its running tasks are cancelled."], confirm: "Cancel them" },
  run: (api, _, { signal }) =>
    api.stopLoop({ now: true, signal }).then(() => ({ message: "Its tasks are being cancelled." })),
};

const DISMISS: Action = {
  ...{ id: "dismiss", label: "Dismiss", key: "D" },
  form: {
    title: "Dismiss the halt?",
    about: ["The loop can then no longer be resumed, and what it had queued is dropped. Its work stays."],
    confirm: "Dismiss it",
  },
  run: (api, _, { signal }) => api.dismissLoop({ signal }).then(() => ({ message: "Dismissed." })),
};

function resumeAction({ lastLoop }: Status): Action {
  const spent = lastLoop && spendOf(lastLoop.usage);
  return {
    ...{ id: "resume", label: "Resume the loop", key: "R" },
    form: {
      title: "Resume the loop?",
      about: [`${spent ? `It has used ${spent}. ` : ""}Each of its limits, on cost too, counts afresh from here.`],
      confirm: "Resume it",
    },
    run: (api, _, options) => api.resume({ loop: true, ...options }).then(() => ({ message: "Resumed." })),
  };
}

/** The project's own agent is offered first, then the others that are installed, then the shell. */
export function addAction(status: Status, hosts: Host[]): Action {
  const installed = hosts.flatMap((host) => host.agents).filter((agent) => agent !== PLAIN);
  const agents = [...new Set([...(status.agent ? [status.agent] : []), ...installed, PLAIN])];
  return {
    ...{ id: "add", label: "Add task", key: "a", look: "primary" },
    form: {
      title: "Add a task",
      about: [],
      confirm: "Queue it",
      text: { label: (agent) => (agent === PLAIN ? "Shell command" : "Prompt"), lines: true },
      choice: {
        label: "Run with",
        options: agents.map((value) => ({ value, label: value === PLAIN ? "the shell" : value })),
      },
      extra: { label: "Verify with (optional)", example: "npm test" },
    },
    async run(api, { id, text, choice: agent, extra }, { signal, caller }) {
      const work = agent === PLAIN ? { command: ["sh", "-c", text] } : { agent, prompt: text };
      await api.submit({ id, ...work, verify: extra.trim() || undefined, caller, signal });
      return { message: `Queued ${id}.`, taskId: id };
    },
  };
}
