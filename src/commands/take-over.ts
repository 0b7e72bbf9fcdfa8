import { existsSync } from "node:fs";
import { waitFor } from "xstate";
import { interactiveCommand } from "../agents/registry.ts";
import { Refusal } from "../contract/refusal.ts";
import { actorOf } from "../machines/driver/context.ts";
import { hasGates, profileOf } from "../machines/task/job.ts";
import { identify } from "../os/processes.ts";
import { command } from "../scheduler/at-rest.ts";
import { claimedJob } from "../scheduler/jobs.ts";
import { hasFolder } from "../workspace/workspace.ts";
import { cancelTask } from "./cancel.ts";
import type { Command } from "./command.ts";

export const takeOver: Command<"takeOver"> = async (project, { params: { id }, body: { pid } }) => {
  const { store, queues, takeovers, driver } = project;
  const refusal = (message: string) => new Refusal(409, message, "id");
  const person = await identify(pid);
  if (!person) throw new Refusal(400, `No process has the pid ${pid}.`, "pid");
  await queues.get(id);
  if (await takeovers.isTakenOver(id)) throw refusal(`Task ${id} is taken over already.`);

  const record = store.tasks.get(id);
  const { facts, lease } = record ?? {};
  if (!record || !facts?.workspace || !lease)
    throw refusal(`Task ${id} has not run on this host, so there is nothing to take over here.`);
  const { cwd, worktree } = facts.workspace;
  const job = claimedJob(project, store.tasks.withRequest(record), lease, null);
  const profile = profileOf(job, facts);
  if (profile.dialect.like === "acp")
    throw refusal(
      `${profile.name} is run over the Agent Client Protocol, which cannot open its own interface. Use \`unwedge tell\` or \`unwedge kill\`.`,
    );
  if (!interactiveCommand(profile, undefined))
    throw refusal(`Task ${id} is a plain command, which has no session. Use \`unwedge kill\`.`);
  if (!existsSync(cwd) || (worktree && !hasFolder(worktree))) throw refusal(`The workspace ${cwd} is gone.`);
  const rival = store.runs.unfinished().find((run) => run.cwd === cwd && run.taskId !== id && run.dialect.like);
  if (rival) throw refusal(`Run ${rival.id} is writing in ${cwd} too. Wait for it, or kill it.`);

  takeovers.begin(id, person);
  await cancelTask(project, id, "a person took it over");
  const actor = actorOf(driver.getSnapshot().context, id);
  if (actor) await waitFor(actor, (task) => task.hasTag("takenOver") || !task.hasTag("running"));
  if (hasGates(job)) command(store, id, { type: "takeOver" });

  const lastRun = store.runs.ofTask(id).findLast((run) => run.agent === profile.name && run.progress.session.id);
  return { taskId: id, cwd, command: interactiveCommand(profile, lastRun?.progress.session.id) ?? [] };
};
