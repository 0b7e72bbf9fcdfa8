import { checkSandbox } from "../actors/task/sandbox.ts";
import { PLAIN } from "../contract/plain-command.ts";
import { Refusal } from "../contract/refusal.ts";
import { intakeOf } from "../machines/driver/observe.ts";
import type { OpenProject } from "../project/project.ts";
import { checkAfter } from "../scheduler/dependencies.ts";
import { inMultiplexer, previewJob, queuedTask } from "../scheduler/jobs.ts";
import { refuseContradiction, resolveLanding } from "../settings/landing.ts";
import { refuseProofWithoutCheck } from "../settings/resolve.ts";
import { resolveSettings } from "../settings/setting.ts";
import { SETTINGS } from "../settings/table/index.ts";
import type { QueuedTask } from "../store/queue.ts";
import { newId } from "../text/ids.ts";
import { checkWorkspace } from "./check-workspace.ts";
import type { Command } from "./command.ts";
import { accepted, daemonIsStopping, withEnvironment } from "./command.ts";
import { refuseOtherProject } from "./other-project.ts";
import { hasUpstream, pinTarget } from "./target.ts";

export const submit: Command<"submit"> = async (project, { body }) => {
  const { id = newId(), priority, env: extra, caller, ...work } = body;
  const { driver, store, config, queues, health } = project;
  await refuseOtherProject(project, caller?.cwd);
  await config.refresh();
  if (store.tasks.get(id)) return accepted(project, id);
  const env = { caller: caller?.env, extra };
  if (work.now && work.after?.length)
    throw new Refusal(400, "A task cannot both start now and come after another. Leave out `now`.", "after");

  if (work.attached && !(work.now && work.command))
    throw new Refusal(400, "`attached` is for a `command` that starts `now`.", "attached");

  // A task that waits for a person or a forge has one home, and any host can steer it there.
  const layers = [work, project.flags, config.current];
  const { land, target } = resolveLanding(layers);
  if (queues.fleet && !work.now && land !== "pr" && !resolveSettings(SETTINGS.queued, layers).approve) {
    // Otherwise it would land only in the clone of whichever host ran it.
    if (land === "merge" && (await hasUpstream(project.root, target))) work.push ??= true;
    if (driver.getSnapshot().status !== "active") throw daemonIsStopping();
    await queues.fleet.queue.add(
      queuedTask(project, { id, request: { ...work, env: extra }, env, priority, shared: true }),
    );
    driver.send({ type: "queued" });
    return { id };
  }

  checkAfter(store, id, work.after);
  const request = { ...work, cwd: caller?.cwd, inMultiplexer: caller && inMultiplexer(caller.env) };
  const task = queuedTask(project, { id, request, env, priority });
  refuseContradiction(work.now ? [work] : layers);
  const job = previewJob(project, task);
  refuseProofWithoutCheck(job);
  if (job.sandbox) {
    await checkSandbox(job, project.environments.merge(env));
    if (store.tasks.get(id)) return accepted(project, id);
  }
  // An agent's task may yet get a worktree, if the concurrency has risen by the time that it is claimed.
  if (job.workspace === "worktree" || (task.agent !== PLAIN && !work.now)) {
    const given = { ...job, env: project.environments.merge(env) };
    const warn = (warning: string) => health.warn(warning, { taskId: id });
    task.request.branch = await pinTarget(given);
    if (job.workspace === "worktree") for (const warning of await checkWorkspace(project, given)) warn(warning);
    if (store.tasks.get(id)) return accepted(project, id);
  }

  if (driver.getSnapshot().status !== "active") throw daemonIsStopping();
  withEnvironment(project, id, env, () => {
    if (work.now) startNow(project, task);
    else if (queues.local.addNow(task))
      store.journal.append({ event: "task", taskId: id, status: "queued", title: task.title });
  });
  if (!work.now) driver.send({ type: "queued" });
  return accepted(project, id);
};

/** Stores a task and starts it, whatever the concurrency. */
export function startNow({ driver, queues }: OpenProject, task: QueuedTask): void {
  const snapshot = driver.getSnapshot();
  if (snapshot.status !== "active" || intakeOf(snapshot) === "draining") throw daemonIsStopping();
  const grant = queues.local.addClaimed(task);
  const [claim] = grant ? queues.begin([grant], snapshot.context.loop) : [];
  if (claim) driver.send({ type: "start", claim });
}
