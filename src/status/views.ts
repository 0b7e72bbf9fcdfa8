import type { Notice } from "../contract/notice.ts";
import { Refusal } from "../contract/refusal.ts";
import type { Run } from "../contract/run.ts";
import type { Task, TaskAction } from "../contract/task.ts";
import { addUsage, isUnpriced, NO_USAGE, UNPRICED } from "../contract/usage.ts";
import { actorOf } from "../machines/driver/context.ts";
import type { Driver } from "../machines/driver/machine.ts";
import { workerOf } from "../machines/driver/observe.ts";
import { currentVerdicts } from "../machines/gates/index.ts";
import { actionsOf } from "../machines/task/lifecycle.ts";
import { presentMessage, withReceipts } from "../machines/task/messages.ts";
import type { TaskFacts } from "../machines/task/record.ts";
import { hasFinishedWork } from "../machines/task/resting.ts";
import type { RunFacts } from "../machines/worker/facts.ts";
import { presentRun, presentWorker } from "../machines/worker/present.ts";
import { shortHash } from "../os/project.ts";
import type { Services } from "../project/services.ts";
import { snapshotAtRest } from "../scheduler/at-rest.ts";
import type { Takeovers } from "../scheduler/takeovers.ts";
import { waitingOn } from "../store/dependencies.ts";
import type { TaskRecord } from "../store/task-record.ts";
import { waitingFor } from "../store/task-record.ts";
import { waitingTask } from "../store/waiting.ts";
import { isoTime } from "../text/units.ts";
import { describeNotice } from "../ui/format/notices.ts";
import { hasFolder } from "../workspace/workspace.ts";
import { settlementOf } from "./settled.ts";

type ViewServices = Pick<Services, "store" | "clock"> & { takeovers: Pick<Takeovers, "has"> };

/** Shows runs and tasks: history from the store, with each live run taken from its worker instead. */
export class Views {
  readonly #services: ViewServices;
  readonly #driver: () => Driver;

  constructor(services: ViewServices, driver: () => Driver) {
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
    const shown = runs.map(this.run);
    const item = record.loopId === null ? null : store.tasks.planItemOf(record.id);
    return {
      ...presentTask(record, shown),
      settled: settlementOf(store, record, item),
      actions: this.#actionsOf(record, shown.at(-1)),
      item: item && shortHash(JSON.stringify([item.file, item.kind, item.text, item.occurrence]), 16),
      ...(record.status === "queued" && !record.facts?.waiting ? waitingOn(store.dependencies.unmet(record.id)) : {}),
      messages: messages.map((message) => presentMessage(message, record.endedAt !== null)),
    };
  };

  #actionsOf(record: TaskRecord, latest: Run | undefined): TaskAction[] {
    if (this.#services.takeovers.has(record.id)) return [];
    const actor = record.status === "running" ? actorOf(this.#driver().getSnapshot().context, record.id) : undefined;
    const actions = actionsOf(actor?.getSnapshot() ?? snapshotAtRest(record));
    return actor && latest?.requests?.length ? [...actions, "answer"] : actions;
  }

  #workerOf({ id, taskId, end }: RunFacts) {
    if (end) return undefined;
    const driver = this.#driver();
    const { context } = driver.getSnapshot();
    return [actorOf(context, taskId), driver, ...context.spares]
      .map((parent) => workerOf(parent)?.getSnapshot())
      .find((worker) => worker?.context.run.id === id);
  }
}

function presentTask(record: TaskRecord, runs: Run[]): Task {
  const { status, facts, lease, endedAt } = record;
  const onOtherHosts = [lease?.earlier, facts?.lostRuns, facts?.loan?.runs].flatMap((some) => some ?? []);
  const elsewhere = onOtherHosts.filter(({ id }) => !runs.some((run) => run.id === id));
  const attempts = [...elsewhere, ...runs.filter((run) => run.role === "task")].sort((a, b) => a.attempt - b.attempt);
  const ending = endedAt === null ? null : facts?.ending;
  const worktree = facts?.workspace?.worktree;
  const verdicts = facts ? currentVerdicts(facts) : [];
  const objection = facts?.waiting?.until === null ? verdicts.find(({ passed }) => !passed) : undefined;
  const notices = facts ? noticesOf(facts, attempts) : [];
  const commits = facts?.landings.flatMap(({ commit }) => commit ?? []) ?? [];
  return {
    ...waitingTask(record),
    status: waitingFor(record) === "checks" ? "queued" : status,
    endedAt: isoTime(endedAt),
    reason: ending?.reason ?? (status === "cancelled" ? status : null),
    cause: ending?.cause ?? null,
    detail: (ending ?? objection)?.detail ?? null,
    verdicts,
    waitingFor: waitingFor(record),
    summary: facts?.summary ?? null,
    ...(facts && { report: { status: facts.report.status, notes: facts.report.notes, next: facts.report.next } }),
    notices,
    warnings: notices.map(describeNotice),
    branch: worktree?.branch ?? null,
    target: worktree?.target ?? null,
    worktree: worktree && hasFolder(worktree) ? worktree.path : null,
    landed: Boolean(facts?.landings.length),
    commit: commits.at(-1) ?? null,
    commits,
    undoneBy: facts?.landings.at(-1)?.undoneBy ?? null,
    pullRequest: facts?.pullRequest
      ? {
          url: facts.pullRequest.url,
          state: facts.pullRequest.state,
          needs: endedAt === null ? facts.pullRequest.needs : undefined,
        }
      : null,
    changes: facts?.change?.size ?? null,
    workFinished: endedAt !== null && facts !== null && hasFinishedWork(facts),
    savedRefs: facts?.savedRefs ?? [],
    usage: [...attempts, ...runs.filter(({ role }) => role === "review")]
      .map((run) => run.usage)
      .reduce(addUsage, NO_USAGE),
    runs: attempts,
    steps: runs.filter((run) => run.role !== "task"),
  };
}

function noticesOf({ change, notices, failedHook }: TaskFacts, attempts: Run[]): Notice[] {
  // Several attempts may have one warning, which is given once.
  const ofRuns = new Map(attempts.flatMap(({ id, warnings }) => warnings.map((text) => [text, id])));
  const unpriced = !ofRuns.has(UNPRICED) && attempts.some((run) => run.outcome && isUnpriced(run.usage));
  return [
    ...(change?.notices ?? []),
    ...(failedHook ? [failedHook] : []),
    ...notices,
    ...[...ofRuns].map(([text, runId]) => ({ kind: "of-run", runId, text }) as const),
    ...(unpriced ? [{ kind: "cost-unknown" } as const] : []),
  ];
}
