// The worker machine's effects for work that is a stream of events, and has no process of its own.

import { type AnyMachineSnapshot, fromCallback, fromPromise } from "xstate";
import type { AgentEvent } from "../agents/events.ts";
import { messageOf } from "../contract/refusal.ts";
import type { ProcessSample } from "../contract/run.ts";
import type { ExitReport, ProcessEvent, ProcessOrder, RunInput } from "../machines/worker/effects.ts";
import type { RunFacts } from "../machines/worker/facts.ts";
import type { WorkerContext } from "../machines/worker/setup.ts";

/** Starts the work. It is to end once `signal` aborts, and is given the `grace` budget for that. */
export type Source = (signal: AbortSignal) => AsyncIterable<AgentEvent | AgentEvent[]>;

const NOBODY = { pid: 0, start: "" };
export const SPAWNED: ProcessEvent = { type: "spawned", process: { wrapper: NOBODY, guard: NOBODY, command: NOBODY } };

/** The event that tells the worker of these, as of now. */
export function outputEvent({ context }: Pick<AnyMachineSnapshot, "context">, events: AgentEvent[]): ProcessEvent {
  const { time, run }: WorkerContext = context;
  const reading = {
    events,
    bytes: 0,
    cursor: run.cursor,
    ms: time.now() - run.origin,
    at: time.epoch(),
    replayed: false,
  };
  return { type: "output", reading };
}

/** What to give `workerMachine.provide`. Each actor of that machine calls `source` once. */
export function watching(source: Source) {
  const live = new Map<string, { abort: AbortController; ended: Promise<void> }>();
  const actors = {
    process: fromCallback<ProcessOrder, RunInput>(({ input, sendBack }) => {
      const abort = new AbortController();
      const report = (events: AgentEvent[]) => sendBack(outputEvent({ context: input }, events));
      const follow = async () => {
        sendBack(SPAWNED);
        for await (const events of source(abort.signal)) {
          report([events].flat());
          if (abort.signal.aborted) break;
        }
      };
      const ended = follow()
        .catch((error) => {
          if (!abort.signal.aborted) report([{ type: "abort", fault: { reason: "exit", message: messageOf(error) } }]);
        })
        .then(() => sendBack({ type: "exit" }));
      live.set(input.run.id, { abort, ended });
      return () => {
        abort.abort();
        live.delete(input.run.id);
      };
    }),
    diagnose: fromPromise<ProcessSample[], RunFacts>(async () => []),
    sweep: fromPromise<void, { run: RunFacts; signal: "SIGTERM" | "SIGKILL" }>(async ({ input }) => {
      const work = live.get(input.run.id);
      work?.abort.abort();
      // Nothing can force a source that ignores its signal, so it is not waited for past the grace.
      if (input.signal === "SIGTERM") await work?.ended;
    }),
    collect: fromPromise<ExitReport, RunFacts>(async ({ input }) => ({
      exitCode: input.kill ? null : 0,
      exitedAt: null,
      guarded: null,
      warnings: [],
    })),
  };
  return { actors };
}
