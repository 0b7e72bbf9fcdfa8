// The one place where the daemon's pieces are put together.

import { hostname } from "node:os";
import { basename, join } from "node:path";
import { setTimeout } from "node:timers/promises";
import type { Logger } from "pino";
import { toPromise } from "xstate";
import { WatchClock } from "../actors/clock.ts";
import { Environments } from "../actors/environments.ts";
import { HeartbeatFile } from "../actors/heartbeat.ts";
import { Notifier } from "../actors/notify.ts";
import { Panes } from "../actors/pane/panes.ts";
import { Runs } from "../actors/process/runs.ts";
import { Tails } from "../actors/process/tails.ts";
import { Timers } from "../actors/timers.ts";
import { Access } from "../api/access.ts";
import { startApi } from "../api/server.ts";
import type { Service } from "../api/service.ts";
import { codeOf, messageOf } from "../contract/refusal.ts";
import type { Status } from "../contract/status.ts";
import { withAge } from "../fleet/hosts.ts";
import { DIST, ENTRY } from "../os/install.ts";
import type { Project } from "../os/project.ts";
import { onShortage } from "../os/shortage.ts";
import { controlService } from "../project/control-service.ts";
import { createDriver } from "../project/driver.ts";
import { Fleet, reportOf, runnableAgents } from "../project/fleet.ts";
import { Health, logRow } from "../project/health.ts";
import { housekeeper } from "../project/housekeeping.ts";
import { inMultiplexer, Jobs } from "../project/jobs.ts";
import type { Parts } from "../project/parts.ts";
import { Queues } from "../project/queues.ts";
import { type Driver, runOf, statusOf } from "../project/status.ts";
import { Takeovers } from "../project/takeovers.ts";
import { taskService } from "../project/task-service.ts";
import { Trace } from "../project/trace.ts";
import { views as createViews } from "../project/views.ts";
import type { ServeSettings } from "../settings/config.ts";
import { ConfigFile, heartbeatPath } from "../settings/config-file.ts";
import { Store } from "../store/store.ts";
import { otlpProtocol } from "../telemetry/environment.ts";
import type { Telemetry } from "../telemetry/telemetry.ts";
import { parsePeriod } from "../text/units.ts";
import { listening } from "./listening.ts";
import { acquire } from "./lock.ts";

/** How long an exit waits for notifications, telemetry and panes. */
const FAREWELL_MS = 3000;
/** How long an answer or a spawn waits for the heartbeat to agree with it. */
const HEARTBEAT_PATIENCE_MS = 100;

export interface DaemonOptions {
  project: Project;
  flags: ServeSettings;
  /** Started by `serve`, rather than by a command that needed a daemon. */
  lasting: boolean;
  log: Logger;
}

/** Null if the project has a daemon already. */
export async function startDaemon(options: DaemonOptions) {
  const { project, lasting, log } = options;
  const config = new ConfigFile(project.root);
  const settings = { ...(await config.refresh()), ...options.flags };
  const place = listening(settings);
  const daemonLock = acquire(project.stateDir);
  if (!daemonLock) return null;

  const parts = foundations(options, config, settings.hostName ?? hostname());
  const { store, clock, health, environments } = parts;
  const { queue: url, queueName: name = "unwedge", lease = "90s" } = settings;
  const fleet = url ? await Fleet.join(parts, { url, name, leaseMs: parsePeriod(lease) }) : null;
  const views = createViews(parts, () => driver);
  const jobs = new Jobs(parts);
  const queues = new Queues(parts, jobs, views, fleet);
  const holds = new Takeovers(store);
  const trace = new Trace(store.journal);
  const housekeep = housekeeper(parts, fleet);
  const panes = new Panes(environments, (runId, keep) => [
    ...[process.execPath, ENTRY, "attach", runId, "--in-pane", project.stateDir],
    ...(keep ? ["--keep-failed"] : []),
  ]);
  const driver: Driver = createDriver(parts, { jobs, queues, holds, panes, trace, housekeep }, lasting);
  const notifier = new Notifier(
    { name: basename(project.root), root: project.root },
    () => config.current.notify ?? [],
    (text) => health.warn(text),
  );

  const status = (): Status => ({
    ...statusOf(driver, clock.instant()),
    uptimeMs: Math.round(process.uptime() * 1000),
    host: parts.host,
    project: project.root,
    queue: queues.counts(),
    degraded: [...(store.db.failure ? [store.db.failure] : []), ...health.troubles()],
    spawn: {
      visibility:
        settings.spawn?.visibility ??
        config.current.spawn?.visibility ??
        (inMultiplexer(process.env) ? "visible" : "headless"),
    },
  });

  const firstSeq = store.journal.lastSeq();
  let telemetry: Promise<Telemetry> | undefined;
  const loadTelemetry = () => {
    telemetry ??= import("../telemetry/telemetry.ts").then((module) =>
      module.startTelemetry(store.journal, firstSeq, status, (text) => health.warn(text)),
    );
    return telemetry;
  };

  store.journal.subscribe((row) => {
    logRow(log, row);
    notifier.take(row);
    if (row.event === "run-ended") panes.close(row.run);
    if (row.event === "loop-ended") environments.forget(row.loop.id);
  });

  const pieces = { driver, jobs, queues, holds, views };
  const service: Service = {
    journal: store.journal,
    instant: () => clock.instant(),
    status,
    caughtUp: () => parts.heartbeat.caughtUp(HEARTBEAT_PATIENCE_MS),
    actors: () => trace.actors(driver, parts.timers),
    hosts: async () => [withAge(reportOf(status(), runnableAgents(parts))), ...((await fleet?.others()) ?? [])],
    metrics: async () => (await loadTelemetry()).prometheus(),
    keepAlive() {
      if (lasting) return () => {};
      driver.send({ type: "client.came" });
      return () => driver.send({ type: "client.left" });
    },
    tasks: taskService(parts, pieces),
    runs: views.runService,
    control: controlService(parts, pieces),
  };
  const api = await startApi(service, {
    address: place.address,
    ports: place.ports(daemonLock.port),
    access: new Access(daemonLock.token, place.names),
    webDir: join(DIST, "web"),
    onFault: (error) => health.report("api", `A request failed: ${messageOf(error)}`, 60_000),
  });

  const loop = driver.getSnapshot().context.loop;
  environments.keepOnly(() => [...store.tasks.unendedIds(), ...(loop && !loop.ended ? [loop.id] : [])]);
  await daemonLock.announce(place.url(api.port), api.port, lasting);
  const stopped = toPromise(driver).then(async () => {
    store.db.flush();
    const farewells = [
      api.close(),
      notifier.settled(),
      panes.settled(),
      fleet?.leave(status()),
      telemetry?.then((loaded) => loaded.shutdown()),
    ];
    await Promise.race([farewells[0], setTimeout(100)]);
    await parts.heartbeat.caughtUp(FAREWELL_MS);
    daemonLock.withdraw();
    await Promise.race([Promise.allSettled(farewells), setTimeout(FAREWELL_MS)]);
    store.db.close();
    daemonLock.release();
  });
  driver.start();
  fleet?.startReporting(status);
  housekeep();
  if (otlpProtocol("TRACES") || otlpProtocol("METRICS"))
    loadTelemetry().catch((error) => health.warn(`Telemetry is off: ${messageOf(error)}`));
  return { url: place.url(api.port), stop: service.control.stop, stopped };
}

function foundations({ project, flags, log }: DaemonOptions, config: ConfigFile, host: string): Parts {
  const store = new Store(project.stateDir);
  const health = new Health(store.journal);
  const tails = new Tails((message) => health.report("watches", message, 60_000));
  const clock = new WatchClock();
  onShortage((error) => health.shortOf(error));
  const environments = new Environments(project.stateDir);
  const site = { stateDir: project.stateDir, guardScript: join(DIST, "guard.js") };
  const heartbeat = new HeartbeatFile(
    () => heartbeatPath(project.root, config.current),
    (error) =>
      error
        ? health.report("heartbeat", `The heartbeat file cannot be written: ${codeOf(error) ?? messageOf(error)}.`)
        : health.clear("heartbeat"),
  );
  const commit = () => store.db.commit<void>();
  const shown = () => heartbeat.caughtUp(HEARTBEAT_PATIENCE_MS);
  const runs = new Runs({ ...site, clock, tails, commit, shown }, environments);
  // No verdict may rest on old news, so a worker's waiting output is read before any timer of its own fires.
  const timers = new Timers(clock, (actor) => runs.catchUp(runOf(actor)?.id));
  return { ...project, host, flags, config, store, clock, timers, environments, runs, health, heartbeat, log };
}
