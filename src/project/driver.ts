import { type AnyActor, type AnyEventObject, createActor, fromPromise } from "xstate";
import type { Panes } from "../actors/pane/panes.ts";
import { sharing } from "../actors/workspace/fingerprint.ts";
import { messageOf } from "../contract/refusal.ts";
import type { Entry } from "../contract/row.ts";
import { iterationMachine } from "../machines/iteration/machine.ts";
import { childId } from "../machines/loop/context.ts";
import { loopMachine } from "../machines/loop/machine.ts";
import type { RunFacts } from "../machines/worker/facts.ts";
import { workerMachine } from "../machines/worker/machine.ts";
import { resolveWatchdog } from "../settings/resolve.ts";
import { feed } from "./feed.ts";
import type { Jobs } from "./jobs.ts";
import { newId, type Parts } from "./parts.ts";
import { abandon } from "./post-mortem.ts";
import type { Queues } from "./queues.ts";
import { fingerprintOf, stepActors } from "./steps.ts";
import type { Takeovers } from "./takeovers.ts";
import type { Trace } from "./trace.ts";

const SHARED_POLL_MS = 500;
/** The daemon is told of every change to its own queue. This only recovers from a claim that failed. */
const LOCAL_POLL_MS = 10_000;

interface Pieces {
  jobs: Jobs;
  queues: Queues;
  holds: Takeovers;
  panes: Panes;
  trace: Trace;
  housekeep(): void;
}

/** Gives the pure machines their real effects, and the driver all that the last daemon left. It is not started yet. */
export function createDriver(parts: Parts, { jobs, queues, holds, panes, trace, housekeep }: Pieces, lasting: boolean) {
  const { store, clock, runs, health, config, flags, heartbeat } = parts;
  const record = (_: unknown, entry: Entry) => store.journal.append(entry);
  const savedOrigins = new WeakMap<RunFacts, number>();
  const lookAt = sharing((cwd) => fingerprintOf(parts, cwd));
  const worker = workerMachine.provide({
    actors: {
      ...runs.actors,
      pane: panes.actor,
      fingerprint: fromPromise(({ input }) => lookAt(input.cwd, input.maxAgeMs)),
    },
    actions: {
      record,
      save(_, run) {
        // A quiet worker offers the same facts at each tick.
        const origin = clock.toSystem(run.origin);
        if (savedOrigins.get(run) !== origin) store.runs.save({ ...run, origin });
        savedOrigins.set(run, origin);
      },
    },
  });
  const iteration = iterationMachine.provide({
    actors: { worker, ...stepActors(parts, queues, holds) },
    actions: { record, saveTask: (_, { facts, lease }) => store.tasks.saveProgress(facts, lease) },
  });
  const machine = loopMachine.provide({
    actors: {
      iteration,
      worker,
      claim: fromPromise(({ input }) => queues.claim(input)),
      feed: fromPromise(({ input }) => feed(parts, jobs, queues, input)),
    },
    actions: {
      record,
      housekeep,
      saveDriver: (_, facts) => store.saveNote("driver", facts),
      writeHeartbeat: (_, beat) => heartbeat.write(beat),
    },
  });

  const saved = store.note("driver");
  const inherited = queues.inherited(saved?.loop ?? null);
  const adopted = new Set(inherited.map(({ run }) => run?.id));
  for (const run of store.runs.unfinished().filter(({ id }) => !adopted.has(id))) {
    abandon(parts, run, "the daemon that watched it is gone").catch((error) => health.warn(messageOf(error)));
  }
  const input = {
    sources: { time: clock, newId, random: Math.random },
    pid: process.pid,
    concurrency: flags.concurrency ?? config.current.concurrency ?? 1,
    tickMs: resolveWatchdog([flags, config.current]).tickMs,
    pollMs: queues.fleet ? SHARED_POLL_MS : LOCAL_POLL_MS,
    lasting,
    saved,
    inherited,
    sourceWorker: jobs.sourceWorker,
  };
  const driver = createActor(machine, { input, inspect: trace.inspect });
  driver.system.scheduler = parts.timers;
  shareDoneType(driver);
  return driver;
}

/**
 * XState remembers each type of event that a machine has seen, for good, and an iteration's end has its task's id in
 * its type. The driver reads that id from the output, so all ends can share one type.
 */
function shareDoneType(driver: AnyActor): void {
  const mailbox = driver as unknown as { _send(event: AnyEventObject): void };
  const deliver = mailbox._send.bind(driver);
  const done = `xstate.done.actor.${childId("")}`;
  mailbox._send = (event) => deliver(event.type.startsWith(done) ? { ...event, type: `${done}any` } : event);
}
