import { RunState } from "../contract/run.ts";
import type { Status } from "../contract/status.ts";
import { addUsage } from "../contract/usage.ts";
import { closedAgents, concurrencyOf, jobOf, liveUsage, loopNow } from "../machines/driver/context.ts";
import { intakeOf, parksOf, windowsOf, workersOf } from "../machines/driver/observe.ts";
import { isHalted, summarise } from "../machines/driver/rules.ts";
import { presentWorker } from "../machines/worker/present.ts";
import type { OpenProject } from "../project/project.ts";
import { inMultiplexer } from "../scheduler/jobs.ts";
import { waitingFor } from "../store/task-record.ts";
import { isoTime } from "../text/units.ts";
import { describeNotice } from "../ui/format/notices.ts";
import { mergeQueueOf } from "./merge-queue.ts";

/** A failed hook needs a person for this long, unless its task is retried or a new loop starts first. */
const FAILED_HOOK_MS = 24 * 3_600_000;

/** Status is observed, never remembered: it is read from the live actors each time that it is asked for. */
export function statusOf(project: OpenProject): Status {
  const { driver, recorder, clock, queues, store, health, config, flags } = project;
  const snapshot = driver.getSnapshot();
  const { context } = snapshot;
  const instant = clock.instant();
  const workers = workersOf(driver).map((worker) => presentWorker(worker.getSnapshot(), instant));
  const byState = Object.fromEntries(RunState.options.map((state) => [state, 0]));
  for (const { state } of workers) byState[state] = (byState[state] ?? 0) + 1;
  const loop = loopNow(context);
  const closed = closedAgents(context);
  const visibility = flags.spawn?.visibility ?? config.current.spawn?.visibility;
  const waiting = store.tasks.waiting().filter((record) => queues.isHome(record));
  const waitingIds = (what: string) => waiting.flatMap((record) => (waitingFor(record) === what ? record.id : []));
  const { fleet } = queues;
  const shared = fleet?.loopElsewhere;
  // A host that has just lost its lease has no loop of its own, though it was the last to publish one.
  const published = shared ?? (loop ? null : fleet?.sharedLoop);
  const isLatest = published && !(loop && (!loop.ended || loop.startedAt > published.loop.startedAt));
  const borrowed = fleet ? context.tasks.filter((task) => jobOf(task).leaseMs !== null).length : 0;
  return {
    now: isoTime(Math.round(instant.epoch)),
    uptimeMs: Math.round(process.uptime() * 1000),
    host: project.host,
    project: project.root,
    runs: { active: workers.length, byState, elsewhere: fleet?.activeElsewhere(borrowed) },
    queue: queues.counts(),
    loop: recorder.heartbeat,
    intake: intakeOf(snapshot),
    concurrency: concurrencyOf(context),
    lastLoop: loop && summarise(loop),
    halted: loop !== null && isHalted(loop),
    parked: Object.entries(parksOf(context)).flatMap(([agent, { until }]) =>
      closed.includes(agent) ? { agent, until: isoTime(until) } : [],
    ),
    windows: windowsOf(context),
    usage: addUsage(context.usage, liveUsage(context.tasks)),
    degraded: [
      ...(store.db.failure ? [store.db.failure] : []),
      ...(config.problem ? [`New work is refused until this is mended: ${config.problem}`] : []),
      ...health.troubles(),
    ],
    approvals: [...waitingIds("approval"), ...(shared?.status.approvals ?? [])],
    questions: [...waitingIds("answer"), ...(shared?.status.questions ?? [])],
    mergeQueue: mergeQueueOf(context),
    failedHooks: store.tasks
      .failedHooks(Math.max(loop?.startedAt ?? 0, Date.now() - FAILED_HOOK_MS))
      .map(({ taskId, notice }) => ({ taskId, detail: describeNotice(notice) })),
    undelivered: project.undelivered(),
    agent: flags.agent ?? config.current.agent ?? null,
    spawn: { visibility: visibility ?? (inMultiplexer(process.env) ? "visible" : "headless") },
    ...(isLatest && {
      loopOwner: shared?.host,
      lastLoop: published.status.lastLoop,
      halted: published.status.halted,
      usage: published.status.usage,
    }),
    workers,
  };
}
