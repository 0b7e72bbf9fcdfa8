import { isDeepStrictEqual } from "node:util";
import { checkSandbox } from "../actors/task/sandbox.ts";
import type { Profile } from "../agents/profile.ts";
import type { LoopRequest } from "../contract/loop.ts";
import { Refusal } from "../contract/refusal.ts";
import type { Caller } from "../contract/task.ts";
import { loopNow } from "../machines/driver/context.ts";
import type { LoopFacts } from "../machines/driver/facts.ts";
import { newLoop } from "../machines/driver/facts.ts";
import { intakeOf } from "../machines/driver/observe.ts";
import { summarise } from "../machines/driver/rules.ts";
import { tallyOf } from "../machines/driver/tally.ts";
import { timeZoneOf } from "../os/time-zone.ts";
import type { OpenProject } from "../project/project.ts";
import { currentDefaults, inMultiplexer } from "../scheduler/jobs.ts";
import { previewPlan } from "../scheduler/sources/plan.ts";
import { readSource } from "../scheduler/sources/read.ts";
import { secretNamesOf } from "../secrets/missing.ts";
import { refuseContradiction, resolveLanding } from "../settings/landing.ts";
import { resolveLoop } from "../settings/loop.ts";
import { refuseProofWithoutCheck, resolveJob, resolveProfile } from "../settings/resolve.ts";
import { resolveSettings } from "../settings/setting.ts";
import { SETTINGS } from "../settings/table/index.ts";
import { newId } from "../text/ids.ts";
import { checkWorkspace } from "./check-workspace.ts";
import type { Command } from "./command.ts";
import { daemonIsStopping, sendOrRefuse, statusAfter, withEnvironment } from "./command.ts";
import { reserveWarning } from "./foresee.ts";
import { refuseOtherProject } from "./other-project.ts";
import { hasUpstream, pinTarget } from "./target.ts";

export const startLoop: Command<"startLoop"> = async (project, { body: { caller, ...given } }) => {
  const { driver, store, config, queues, environments } = project;
  if (intakeOf(driver.getSnapshot()) === "draining") throw daemonIsStopping();
  await refuseOtherProject(project, caller?.cwd);
  await config.refresh();
  const { loop, tally, warnings } = await defineLoop(project, given, caller);

  const earlier = loopNow(driver.getSnapshot().context);
  if (earlier && !earlier.ended) {
    // The same command again, as after a closed terminal, follows the loop that is at work.
    if (!isDeepStrictEqual(askedFor(earlier), askedFor(loop))) throw anotherLoop();
    driver.send({ type: "queued" });
    return summarise(earlier);
  }
  if (loop.leaseMs) {
    const other = (await queues.fleet?.readLoop()) && queues.fleet?.loopElsewhere;
    if (other && !other.loop.ended)
      throw new Refusal(
        409,
        `The host ${other.host} has a loop at work on this queue. \`unwedge report\` shows how it goes.`,
      );
    await project.ownLoop(loop);
  }
  if (earlier) queues.dropTasksOfLoop(earlier.id);
  withEnvironment(project, loop.id, { caller: caller?.env }, () => {
    // Throws if the disk is full, so that no loop starts that could not be saved.
    store.db.commit();
    for (const warning of warnings) project.health.warn(warning);
    sendOrRefuse(driver, { type: "loop.start", loop }, anotherLoop);
  });
  await environments.sync(loop.id);
  return summarise({ ...loop, tally });
};

/** With no loop at work, there is nothing to do: what was asked for holds already. */
export const stopLoop: Command<"stopLoop"> = (project, { body: { now } }) => {
  project.driver.send({ type: "loop.stop", now });
  return statusAfter(project);
};

export const dismissLoop: Command<"dismissLoop"> = (project) => {
  const { driver, queues } = project;
  sendOrRefuse(driver, { type: "loop.dismiss" }, () => new Refusal(409, "No loop is halted."));
  queues.dropTasksOfLoop(driver.getSnapshot().context.loop?.id ?? "");
  project.store.db.commit();
  return statusAfter(project);
};

/** Faults that would show in the first iteration are refused here, while the user is looking. */
async function defineLoop(project: OpenProject, given: Omit<LoopRequest, "caller">, caller: Caller | undefined) {
  const defaults = currentDefaults(project);
  const asked = { ...given, cwd: caller?.cwd, inMultiplexer: caller && inMultiplexer(caller.env) };
  const now = { epoch: Date.now(), zone: caller && timeZoneOf(caller.env) };
  const { request, concurrency, ...definition } = resolveLoop(
    asked,
    defaults.config,
    defaults.serve,
    project.root,
    now,
  );
  const { source } = definition;
  const layers = [request, defaults.serve, defaults.config];
  refuseContradiction(layers);
  refuseProofWithoutCheck(resolveSettings(SETTINGS.queued, layers));
  const { land, target, workspace } = resolveLanding(layers);
  const warnings: string[] = [];
  const cwd = request.cwd ?? project.root;
  const env = project.environments.merge({ caller: caller?.env });
  const { fleet } = project.queues;
  const canSpread = fleet && workspace === "worktree" && (source.kind === "plan" || source.kind === "command");
  const leaseMs = canSpread && (await hasUpstream(cwd, target)) ? fleet.leases.durationMs : undefined;
  if (leaseMs && land === "merge") request.push = true;
  if (canSpread && !leaseMs)
    warnings.push(
      "The loop stays on this host, since its target has no upstream through which hosts could pass their work.",
    );
  await checkSandbox(resolveSettings(SETTINGS.task, layers), env);
  const branch = await pinTarget({ ...resolveSettings(SETTINGS.queued, layers), cwd, land, target, env });
  if (workspace === "worktree") {
    const work = { ...resolveSettings(SETTINGS.queued, layers), cwd, env };
    warnings.push(...(await checkWorkspace(project, work, "file" in source && source.file ? [source.file] : [])));
  }
  const loop = newLoop({
    id: newId(),
    startedAt: Date.now(),
    request: { ...request, branch, secretNames: secretNamesOf(caller?.env) },
    defaults,
    ...definition,
    concurrency: concurrency ?? project.driver.getSnapshot().context.concurrency,
  });
  const tally = tallyOf(new Map(), 0);
  if (source.kind === "repeat" || source.kind === "plan") {
    resolveProfile(request, defaults);
    await readSource(project, { ...loop, tally }, null);
  }
  const preview = source.kind === "plan" ? await previewPlan(project.store, { ...loop, tally }, source.file) : null;
  warnings.push(...(preview?.warnings ?? []));
  if (loop.rules.reserve) {
    for (const profile of agentsOf(project, loop)) warnings.push((await reserveWarning(profile, env)) ?? "");
  }
  return { loop: { ...loop, leaseMs, order: preview?.order }, tally, warnings: warnings.filter(Boolean) };
}

/** The loop's agent and its fallback. None if it leaves each task to name its own. */
function agentsOf({ host, root }: OpenProject, { id, request, defaults }: LoopFacts): Profile[] {
  if (!(request.command ?? request.agent ?? defaults.serve.agent ?? defaults.config.agent)) return [];
  return resolveJob({ id, title: "", request }, defaults, { host, root, inMultiplexer: false, needsWorktree: false })
    .agents;
}

/** A loop's request, without what depends on where and when it was typed. */
function askedFor({ request }: LoopFacts): unknown {
  return JSON.parse(
    JSON.stringify({ ...request, inMultiplexer: undefined, branch: undefined, secretNames: undefined }),
  );
}

function anotherLoop(): Refusal {
  return new Refusal(409, "Another loop is at work in this project. Wait for it, or end it with `unwedge stop`.");
}
