import { readOutput, recordedLines } from "../actors/process/output.ts";
import type { RunService } from "../api/service.ts";
import { Refusal } from "../contract/refusal.ts";
import type { Task } from "../contract/task.ts";
import { childId } from "../machines/loop/context.ts";
import type { RunFacts } from "../machines/worker/facts.ts";
import { presentRun } from "../machines/worker/present.ts";
import { RunFiles } from "../os/run-files.ts";
import type { TaskRecord } from "../store/tasks.ts";
import type { Parts } from "./parts.ts";
import { type Driver, presentTask, runOf, workerOf } from "./status.ts";

/** History from the store, with each live run taken from its actor instead. */
export function views({ store, clock, runs, stateDir }: Parts, driver: () => Driver) {
  const fresh = (saved: RunFacts): RunFacts => {
    if (saved.end) return saved;
    const parent = saved.role === "source" ? driver() : driver().getSnapshot().children[childId(saved.taskId)];
    const live = runOf(workerOf(parent));
    return live?.id === saved.id ? live : saved;
  };
  const filesOf = (run: RunFacts) => new RunFiles(stateDir, run.id);

  const runService: RunService = {
    get(id) {
      const run = store.runs.get(id);
      if (!run) throw new Refusal(404, `No run on this host has the id ${id}.`, "id");
      return fresh(run);
    },
    recent: (since, limit) => store.runs.recent(since, limit).map(fresh),
    show: (run) => presentRun(run, clock.instant()),
    size: (run, stream) => filesOf(run).size(stream),
    read: (run, stream, offset) => readOutput(filesOf(run), stream, offset, runs.secretsOf(run)),
    recording(run) {
      const { end, agent, dialect, budgets, sessionUsage } = run;
      if (!end) throw new Refusal(409, `Run ${run.id} has not ended yet.`, "id");
      const cutOff = run.kill !== null || end.outcome === "killed" || end.exitCode === null;
      // What a process prints as it dies is our doing, and no part of what it would have done.
      const t = Math.round(run.kill?.ms ?? end.ms);
      return (async function* () {
        for await (const line of recordedLines(run, filesOf(run))) if (!run.kill || line.t <= t) yield line;
        yield {
          t,
          exit: cutOff ? null : end.exitCode,
          signal: null,
          cutOff,
          agent,
          settings: { dialect, budgets, sessionUsage },
        };
      })();
    },
    savedRef: (run) => store.tasks.get(run.taskId)?.facts?.savedRefs.find((ref) => ref.endsWith(run.id)) ?? null,
  };

  return {
    runService,
    task: (record: TaskRecord): Task => presentTask(record, store.runs.ofTask(record.id).map(fresh), clock.instant()),
  };
}

export type Views = ReturnType<typeof views>;
