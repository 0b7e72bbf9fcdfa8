import { existsSync } from "node:fs";
import { Refusal } from "../contract/refusal.ts";
import type { Run } from "../contract/run.ts";
import type { Task } from "../contract/task.ts";
import { addUsage, isUnpriced, NO_USAGE, UNPRICED } from "../contract/usage.ts";
import { iterationOf } from "../machines/driver/context.ts";
import type { Driver } from "../machines/driver/machine.ts";
import { workerOf } from "../machines/driver/observe.ts";
import type { TaskFacts } from "../machines/task/facts.ts";
import { presentMessage, withReceipts } from "../machines/task/messages.ts";
import type { RunFacts } from "../machines/worker/facts.ts";
import { presentRun, presentWorker } from "../machines/worker/present.ts";
import type { Services } from "../project/services.ts";
import { waitingOn } from "../store/dependencies.ts";
import type { TaskRecord } from "../store/task-record.ts";
import { waitingFor } from "../store/task-record.ts";
import { waitingTask } from "../store/waiting.ts";
import { isoTime } from "../text/units.ts";

/** Shows runs and tasks: history from the store, with each live run taken from its worker instead. */
export class Views {
  readonly #services: Pick<Services, "store" | "clock">;
  readonly #driver: () => Driver;

  constructor(services: Pick<Services, "store" | "clock">, driver: () => Driver) {
    this.#services = services;
    this.#driver = driver;
  }

  /** The latest facts of a run. Refuses an id that this host does not know. */
  facts(id: string): RunFacts {
    const saved = this.#services.store.runs.get(id);
    if (!saved) throw new Refusal(404, `No run on this host has the id ${id}.`, "id");
    return this.#workerOf(saved)?.context.run ?? saved;
  }

  readonly run = (saved: RunFacts): Run => {
    const worker = this.#workerOf(saved);
    const instant = this.#services.clock.instant();
    return worker ? presentWorker(worker, instant) : presentRun(saved, instant);
  };

  readonly task = (record: TaskRecord): Task => {
    const { store } = this.#services;
    const runs = store.runs.ofTask(record.id);
    const latest = runs.at(-1);
    const stored = store.messages.ofTask(record.id);
    const messages = latest && stored.length > 0 ? withReceipts(stored, this.facts(latest.id)) : stored;
    return {
      ...presentTask(record, runs.map(this.run)),
      ...(record.status === "queued" && !record.facts?.waiting ? waitingOn(store.dependencies.unmet(record.id)) : {}),
      messages: messages.map((message) => presentMessage(message, record.endedAt !== null)),
    };
  };

  #workerOf({ id, taskId, role, end }: RunFacts) {
    if (end) return undefined;
    const driver = this.#driver();
    const worker = workerOf(
      role === "source" ? driver : iterationOf(driver.getSnapshot().context, taskId),
    )?.getSnapshot();
    return worker?.context.run.id === id ? worker : undefined;
  }
}

function presentTask(record: TaskRecord, runs: Run[]): Task {
  const { status, facts, lease, endedAt } = record;
  const elsewhere = lease?.earlier.filter(({ id }) => !runs.some((run) => run.id === id)) ?? [];
  const attempts = [...elsewhere, ...runs.filter((run) => run.role === "task")].sort((a, b) => a.attempt - b.attempt);
  const ending = endedAt === null ? null : facts?.ending;
  const worktree = facts?.workspace?.worktree;
  return {
    ...waitingTask(record),
    status: waitingFor(record) === "checks" ? "queued" : status,
    endedAt: isoTime(endedAt),
    reason: ending?.reason ?? (status === "cancelled" ? status : null),
    detail: ending?.detail ?? null,
    waitingFor: waitingFor(record),
    summary: facts?.summary ?? null,
    warnings: facts ? warningsOf(facts, attempts) : [],
    branch: worktree?.branch ?? null,
    target: worktree?.target ?? null,
    worktree: worktree && existsSync(worktree.path) ? worktree.path : null,
    landed: facts?.landed ?? false,
    commit: facts?.commit ?? null,
    pullRequest: facts?.pullRequest ? { url: facts.pullRequest.url, state: facts.pullRequest.state } : null,
    changes: facts?.changes ?? null,
    workFinished: endedAt !== null && status !== "succeeded" && Boolean(facts?.finished),
    savedRefs: facts?.savedRefs ?? [],
    usage: [...attempts, ...runs.filter(({ role }) => role === "review")]
      .map((run) => run.usage)
      .reduce(addUsage, NO_USAGE),
    runs: attempts,
    steps: runs.filter((run) => run.role !== "task"),
  };
}

function warningsOf({ changeWarnings, warnings, failedHook }: TaskFacts, attempts: Run[]): string[] {
  const ofAttempts = attempts.flatMap((run) => run.warnings);
  const unpriced = !ofAttempts.includes(UNPRICED) && attempts.some((run) => run.outcome && isUnpriced(run.usage));
  const unknownCost = unpriced ? ["Its cost is not known. Give its model `prices` in unwedge.yaml"] : [];
  return [
    ...new Set([...changeWarnings, ...(failedHook ? [failedHook] : []), ...warnings, ...ofAttempts, ...unknownCost]),
  ];
}
