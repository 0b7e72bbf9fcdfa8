import { hostname } from "node:os";
import { realEffects } from "../actors/index.ts";
import { abandon } from "../actors/task/post-mortem.ts";
import { Panes } from "../actors/worker/panes.ts";
import { messageOf, Refusal } from "../contract/refusal.ts";
import type { Row } from "../contract/row.ts";
import type { Claim } from "../machines/driver/effects.ts";
import type { Driver } from "../machines/driver/machine.ts";
import { Notifier } from "../notify/notifier.ts";
import { ENTRY, isReplacedByUpgrade } from "../os/install.ts";
import type { Project } from "../os/project.ts";
import { daemonConcurrency } from "../scheduler/concurrency.ts";
import { Fleet } from "../scheduler/fleet.ts";
import { currentDefaults, sourceWorker } from "../scheduler/jobs.ts";
import { Queues } from "../scheduler/queues.ts";
import { Takeovers } from "../scheduler/takeovers.ts";
import type { ServeSettings } from "../settings/config.ts";
import { resolveDaemon, resolveWatchdog } from "../settings/resolve.ts";
import { statusOf } from "../status/status.ts";
import { Views } from "../status/views.ts";
import { Store } from "../store/store.ts";
import { otlpProtocol } from "../telemetry/environment.ts";
import type { Telemetry } from "../telemetry/telemetry.ts";
import { newId } from "../text/ids.ts";
import { isSpare, listPool } from "../workspace/pool.ts";
import { returnLent } from "../workspace/scratch.ts";
import { createDriver } from "./driver.ts";
import { loadConfig } from "./last-good-config.ts";
import { Ownership } from "./ownership.ts";
import type { OpenProject } from "./project.ts";
import type { Services } from "./services.ts";
import { createServices } from "./services.ts";

const UPGRADED = `unwedge has been upgraded under this daemon. Restart it: \`kill ${process.pid}\`, and start it again. Its workers go on.`;
const SHARED_POLL_MS = 500;
/** The daemon is told of every change to its own queue. Polling it only recovers from a claim that failed. */
const LOCAL_POLL_MS = 10_000;

/** Wires a project together, and hands its driver all that the last daemon left. Nothing runs until `start`. */
export async function openProject({ root, stateDir }: Project, flags: ServeSettings, persistent: boolean) {
  const store = new Store(stateDir);
  const config = await loadConfig(root, store, persistent);
  const settings = resolveDaemon(flags, config.current);
  const services = createServices({ root, stateDir, flags, config, store, host: settings.hostName ?? hostname() });
  const { clock, health, environments } = services;
  // The settings that format 1 left to each daemon are stored once, since no migration can read them.
  const saved = store.note("driver");
  if (saved?.loop && !saved.loop.defaults)
    store.saveNote("driver", { ...saved, loop: { ...saved.loop, defaults: currentDefaults(services) } });

  const { queue: url, queueName: name, lease: leaseMs } = settings;
  const fleet = url ? await Fleet.join(services, { url, name, leaseMs }) : null;
  const takeovers = new Takeovers(store);
  const views = new Views({ ...services, takeovers }, () => driver);
  const queues = new Queues(services, views.task, fleet);
  const owner = () => ownership ?? notJoined();
  const dependencies = {
    ...{ ...services, queues, takeovers },
    ownership: { replicate: async (id: string) => owner().replicate(id) },
  };
  const panes = new Panes(environments, (runId, keep) => [
    ...[process.execPath, ENTRY, "attach", runId, "--in-pane", stateDir],
    ...(keep ? ["--keep-failed"] : []),
  ]);

  const effects = realEffects(dependencies, panes);
  const loop = store.note("driver")?.loop ?? null;
  const inherited = queues.inherited(loop);
  const actors = createDriver(store, effects, {
    environment: { time: clock, newId, random: Math.random },
    concurrency: daemonConcurrency(services),
    tickMs: resolveWatchdog([flags, config.current]).tickMs,
    pollMs: fleet ? SHARED_POLL_MS : LOCAL_POLL_MS,
    persistent,
    inherited,
    sourceWorker: (facts, runId) => sourceWorker(services, facts, runId),
  });
  const driver: Driver = actors.driver;
  queues.cancellations.onAdded = () => driver.send({ type: "cancellation.kept" });

  const warn = (text: string) => health.warn(text);
  const keepAlive = () => {
    if (persistent) return () => {};
    driver.send({ type: "client.came" });
    return () => driver.send({ type: "client.left" });
  };
  const notifier = new Notifier(services, keepAlive);
  const firstSeq = store.journal.lastSeq();
  const observe = async () => ({ hosts: (await fleet?.others().catch(() => [])) ?? [], status: statusOf(project) });
  let telemetry: Promise<Telemetry> | undefined;
  const project: OpenProject = {
    ...dependencies,
    ...actors,
    views,
    panes,
    ownLoop: (loop) => owner().open(loop),
    undelivered: () => notifier.undelivered(),
    telemetry() {
      telemetry ??= import("../telemetry/telemetry.ts").then(
        ({ startTelemetry }) => startTelemetry(store.journal, firstSeq, observe, warn),
        (error) => Promise.reject(isReplacedByUpgrade(error) ? new Refusal(503, UPGRADED) : error),
      );
      return telemetry;
    },
  };
  const ownership: Ownership | null = fleet && new Ownership(project, fleet);
  store.journal.subscribe((row) => tidyAfter(project, row));

  return {
    project,
    keepAlive,
    start(): void {
      environments.keepOnly(() => [...store.tasks.unendedIds(), ...(loop && !loop.ended ? [loop.id] : [])]);
      endOrphanedRuns(services, inherited);
      driver.start();
      notifier.start();
      ownership?.start();
      // Without the queue, this daemon cannot know that no other host has the loop by now.
      if (loop?.leaseMs && !loop.ended && !(fleet && store.note("ownership")))
        driver.send({ type: "loop.lost", loopId: loop.id });
      fleet?.startReporting(() => statusOf(project));
      effects.housekeep();
      if (otlpProtocol("TRACES") || otlpProtocol("METRICS"))
        project.telemetry().catch((error) => warn(`Telemetry is off: ${messageOf(error)}`));
    },
    /** What is still on its way out once the driver has stopped. */
    farewells: () => [
      notifier.settled(),
      panes.settled(),
      ownership?.leave(),
      fleet?.leave(statusOf(project)),
      telemetry?.then((loaded) => loaded.shutdown()),
    ],
  };
}

function notJoined(): never {
  throw new Error("this daemon has not joined the shared queue");
}

/** Ends the runs that the last daemon left, and that no task goes on with. Deletes the spare workspaces that it left half made. */
async function endOrphanedRuns(services: Services, inherited: Claim[]): Promise<void> {
  const { store, stateDir, health } = services;
  const warn = (error: unknown) => health.warn(messageOf(error));
  const adopted = new Set(inherited.map(({ run }) => run?.id));
  const orphans = store.runs.unfinished().filter(({ id }) => !adopted.has(id));
  const spares = listPool(stateDir)
    .map(({ holder }) => holder)
    .filter(isSpare);
  await Promise.all(orphans.map((run) => abandon(services, run, "the daemon that watched it is gone").catch(warn)));
  for (const holder of spares) await returnLent(stateDir, holder, 0).catch(warn);
}

function tidyAfter(project: OpenProject, row: Row): void {
  const { store, environments, panes, views } = project;
  if (row.event === "transition" && (row.to === "exited" || row.to === "killed")) {
    const run = store.runs.get(row.runId);
    if (run) panes.close(views.run(run));
  }
  if (row.event !== "loop-ended") return;
  environments.forget(row.loop.id);
  // Rows are announced from within a commit, which cannot start another.
  if (row.loop.stopped === "done") setImmediate(() => store.db.failure || project.queues.dropTasksOfLoop(row.loop.id));
}
