// Reads the tasks that other hosts have: those of the shared queue, and those in another host's store.

import type { Task } from "../contract/task.ts";
import type { Fleet } from "./fleet.ts";

const PAGE = 100;

export async function taskElsewhere(fleet: Fleet, id: string): Promise<Task | undefined> {
  const queued = await fleet.queue.get(id);
  const listed = queued ? undefined : await fleet.listed.get(id);
  const task = queued ? withActions(queued) : (listed?.task ?? (await fleet.loans.get(id)));
  return task?.status === "running" ? unlessSilent(task, listed?.host, await silentHosts(fleet)) : task;
}

/** Those that are `wanted`, at least the newest `limit`. They are filtered before they are cut. */
export async function tasksElsewhere(fleet: Fleet, wanted: (task: Task) => boolean, limit: number): Promise<Task[]> {
  const [ids, listed, silent] = await Promise.all([fleet.queue.ids(), fleet.listed.all(), silentHosts(fleet)]);
  const queued: Task[] = [];
  for (let at = 0; at < ids.length && queued.length <= limit; at += PAGE) {
    const page = await Promise.all(ids.slice(at, at + PAGE).map((id) => fleet.queue.get(id)));
    queued.push(
      ...page.flatMap((task) => (task ? unlessSilent(withActions(task), undefined, silent) : [])).filter(wanted),
    );
  }
  return [...queued, ...listed.map(({ task, host }) => unlessSilent(task, host, silent)).filter(wanted)];
}

function withActions(task: Task): Task {
  if (!task.endedAt) return task.status === "running" ? task : { ...task, actions: ["kill"] };
  // One that was cancelled while it waited has only what it could take before.
  return task.actions.includes("retry") ? task : { ...task, actions: ["retry"] };
}

async function silentHosts(fleet: Fleet): Promise<string[]> {
  return (await fleet.others()).flatMap(({ name, state }) => (state === "unknown" ? name : []));
}

/** Nobody knows whether a silent host's task still runs. What is certain is that it waits to move. */
function unlessSilent(task: Task, home: string | undefined, silent: string[]): Task {
  const host = home ?? [...task.runs, ...task.steps].find(({ outcome }) => !outcome)?.host ?? "";
  if (task.status !== "running" || !silent.includes(host)) return task;
  return {
    ...task,
    status: "queued",
    detail: `its host ${host} is silent. It moves once that host's lease has lapsed`,
  };
}
