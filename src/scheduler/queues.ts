import { renameSync, utimesSync, writeFileSync } from "node:fs";
import { messageOf, Refusal } from "../contract/refusal.ts";
import type { Task } from "../contract/task.ts";
import type { Claim, Claimed, ClaimFilter, ClaimInput } from "../machines/driver/effects.ts";
import type { LoopFacts } from "../machines/driver/facts.ts";
import type { Renewal } from "../machines/task/effects.ts";
import { actionsOf } from "../machines/task/lifecycle.ts";
import { isWaiting } from "../machines/task/messages.ts";
import type { TaskInput } from "../machines/task/model.ts";
import type { Lease } from "../machines/task/record.ts";
import { type Ending, failedAs, isShared } from "../machines/task/record.ts";
import { freeingLater } from "../os/files.ts";
import { leaseFile } from "../os/run-files.ts";
import { noteShortage } from "../os/shortage.ts";
import type { Services } from "../project/services.ts";
import type { Grant, Queue } from "../store/queue.ts";
import type { TaskRecord } from "../store/task-record.ts";
import { waitingTask } from "../store/waiting.ts";
import { oneLine } from "../text/text.ts";
import { isoTime } from "../text/units.ts";
import { describeNotice } from "../ui/format/notices.ts";
import { snapshotAtRest } from "./at-rest.ts";
import { Cancellations } from "./cancellations.ts";
import type { Fleet } from "./fleet.ts";
import { taskElsewhere } from "./fleet-tasks.ts";
import { claimedJob } from "./jobs.ts";
import { LocalQueue } from "./local-queue.ts";
import type { Returned } from "./shared/records.ts";

type QueueServices = Omit<Services, "clock" | "runs" | "heartbeatFile">;

const QUEUE_NOT_TOLD = { kind: "queue-not-told" } as const;

/**
 * The daemon's own queue, and the shared one if it has joined one. A task that is claimed from the shared queue gets a
 * row in the store too, so that it is adopted after a restart like any other.
 */
export class Queues {
  readonly local: LocalQueue;
  readonly fleet: Fleet | null;
  readonly cancellations: Cancellations;
  readonly #services: QueueServices;
  readonly #present: (record: TaskRecord) => Task;

  constructor(services: QueueServices, present: (record: TaskRecord) => Task, fleet: Fleet | null) {
    this.#services = services;
    this.#present = present;
    this.local = new LocalQueue(services.store, present);
    this.fleet = fleet;
    this.cancellations = new Cancellations(services.store, fleet, present);
  }

  /** The queue that a task belongs to. */
  of(record: TaskRecord | undefined): Queue {
    if (!this.fleet || (record && !isShared(record.lease))) return this.local;
    return record?.lease ? this.fleet.queueOf(record.lease) : this.fleet.queue;
  }

  /** Whether this record is the task's own, and not a copy of one that the shared queue or another host has by now. */
  isHome(record: TaskRecord | undefined): boolean {
    if (!record || record.loopId === this.fleet?.loopElsewhere?.loop.id) return false;
    return record.status === "running" || !isShared(record.lease);
  }

  /** A task of either queue. Refuses an id that neither knows. */
  async get(id: string): Promise<Task> {
    const record = this.#services.store.tasks.get(id);
    const here = record && this.#present(record);
    if (here && this.isHome(record)) return here;
    if (here?.status === "cancelled" && this.cancellations.has(id))
      return {
        ...here,
        notices: [...here.notices, QUEUE_NOT_TOLD],
        warnings: [...here.warnings, describeNotice(QUEUE_NOT_TOLD)],
      };
    // A shared task that has ended here may have been queued again since.
    const found =
      (this.fleet && (await taskElsewhere(this.fleet, id).catch((error) => here ?? Promise.reject(error)))) ?? here;
    if (!found) throw new Refusal(404, `No task has the id ${id}.`, "id");
    return found;
  }

  /** Cancels what a loop had queued. A task that never ran is forgotten, so that its id can be taken again. */
  dropTasksOfLoop(loopId: string): void {
    const { store, environments } = this.#services;
    const left = store.tasks
      .list({ loopId, status: "queued", limit: -1 })
      .filter((task) => !task.retriedByHand && !task.facts?.waiting);
    if (left.length === 0) return;
    store.db.commit(() => {
      for (const { id, facts } of left) {
        if (facts?.attempt) {
          store.tasks.move(id, "cancelled", null);
          store.tasks.writeFacts(id, { ...facts, ending: failedAs("cancelled", "its loop had stopped", "cut-short") });
        } else store.tasks.remove(id);
      }
    });
    for (const { id } of left) environments.forget(id);
  }

  counts() {
    return this.fleet?.withShared(this.#services.store.tasks.counts()) ?? this.#services.store.tasks.counts();
  }

  async claim({ filter, most, loop }: ClaimInput): Promise<Claimed> {
    // No worker is started whose run could not be recorded.
    const { db, folder } = this.#services.store;
    if (db.failure || folder.trouble()) return { claims: [], more: false, ...this.#backlog() };
    const local = this.local.claimSeveral(filter, most);
    const grants = local.length > 0 ? local : await this.#claimShared(filter);
    const more = local.length === most || this.fleet !== null;
    return { more, ...this.#backlog(), claims: this.begin(grants, loop) };
  }

  /** Makes granted tasks into claims for the driver, or gives them back if that fails. */
  begin(grants: Grant[], loop: LoopFacts | null): Claim[] {
    try {
      const claims = grants.map((grant) => this.#claimOf(grant, loop));
      // A look at a pull request is not announced, since there are many. The task announces what comes of one.
      const isLook = ({ facts }: Claim) => facts?.waiting?.for === "checks";
      for (const { id: taskId, title } of claims.filter((claim) => !isLook(claim)).map(({ job }) => job))
        this.#services.store.journal.append({ event: "task", taskId, status: "running", title });
      return claims;
    } catch (error) {
      throw this.#giveBack(grants, error);
    }
  }

  /** The tasks that the last daemon had claimed, and any that it had settled but not yet counted towards its loop. */
  inherited(loop: LoopFacts | null): Claim[] {
    const { tasks } = this.#services.store;
    const uncounted = (loop?.ended ? [] : (loop?.open ?? []))
      .flatMap((id) => tasks.get(id) ?? [])
      .filter((record) => record.endedAt);
    return [...tasks.running(), ...uncounted].flatMap((record) =>
      record.lease ? this.#claimOf({ task: tasks.withRequest(record), lease: record.lease }, loop) : [],
    );
  }

  async renew(input: TaskInput): Promise<Renewal> {
    const renewal = await this.#queueOf(input.lease).renew(input.lease, this.#view(input));
    // The answer may come after the task has ended here, or been claimed again.
    const record = this.#services.store.tasks.get(input.job.id);
    const current = record?.status === "running" && record.lease?.token === input.lease.token;
    if (renewal.result !== "refused" && current)
      this.tellGuards(input.job.id, { ...input.lease, renewedAt: renewal.renewedAt });
    return renewal;
  }

  async settle(input: TaskInput): Promise<void> {
    const { job, lease, facts } = input;
    const { store, environments } = this.#services;
    const { status, reason, detail, cause = null } = facts.ending ?? failedAs("internal", null);
    const ending = { status, reason, detail };
    const endedAt = Date.now();
    const record = store.tasks.get(job.id);
    const actions = record ? actionsOf(snapshotAtRest({ ...record, status, endedAt })) : [];
    const result: Returned = { ...this.#view(input), ...ending, cause, actions, endedAt: isoTime(endedAt) };
    if (job.borrowed) result.returned = { run: store.runs.get(facts.attemptRunId ?? ""), commit: facts.pushed?.commit };
    const accepted = await (isShared(lease) && status === "cancelled"
      ? this.#settleCancelled(lease, result)
      : this.#queueOf(lease).settle(lease, result));
    if (isShared(lease)) this.#noteSharedResult(input, accepted, ending);
    // The task has ended for good, so no later daemon would write what is still pending.
    store.db.flush();
    environments.forget(job.id);
  }

  /** The record and the journal's row are one transaction, so that a crash cannot keep one without the other. */
  #noteSharedResult(
    { job, lease }: TaskInput,
    accepted: boolean,
    ending: Pick<Ending, "status" | "reason" | "detail">,
  ): void {
    const { store, health } = this.#services;
    // What becomes of a borrowed attempt is for its task's owner to say.
    const stays = accepted && !job.borrowed;
    store.db.later(() => (stays ? store.tasks.move(job.id, ending.status, lease) : store.tasks.remove(job.id)));
    if (stays) store.journal.append({ event: "task", taskId: job.id, title: job.title, ...ending });
    if (!accepted) health.warn("Its result was refused: the task had moved to another lease.", { taskId: job.id });
  }

  /** Never fails: a shared lease that cannot be handed back lapses, and the next daemon inherits a local one. */
  async release(input: TaskInput): Promise<void> {
    const { job, lease, facts, messages } = input;
    const { store, environments, health } = this.#services;
    // It may be cancelled on its way back, having lost its lease say, or while the queue keeps this call waiting.
    const cancelled = () => isShared(lease) && this.cancellations.has(job.id);
    const progress = { ...this.#view(input), reason: facts.stop?.reason ?? null };
    if (!cancelled())
      await this.#queueOf(lease)
        .release(lease, progress)
        .catch(() => isShared(lease) || store.db.later(() => store.tasks.move(job.id, "queued", lease)));
    if (cancelled())
      return this.settle({ ...input, facts: { ...facts, ending: failedAs("cancelled", "it was cancelled") } });
    if (facts.waiting?.for !== "checks")
      store.journal.append({ event: "task", taskId: job.id, status: "queued", title: job.title });
    if (!isShared(lease)) return;
    for (const { shown } of messages.filter(isWaiting))
      health.warn(`It went back to the shared queue without this message: ${oneLine(shown, 200)}`, { taskId: job.id });
    store.db.later(() => store.tasks.remove(job.id));
    environments.forget(job.id);
  }

  /** A cancel stands here at once, whatever has become of the lease or the queue. */
  async #settleCancelled(lease: Lease, result: Task): Promise<true> {
    const queue = this.fleet?.outage ? undefined : this.fleet?.queueOf(lease);
    if (await queue?.settle(lease, result).catch(() => false)) this.cancellations.remove(lease.taskId);
    else {
      this.cancellations.add(lease);
      this.#services.health.warn(describeNotice(QUEUE_NOT_TOLD), { taskId: lease.taskId });
    }
    return true;
  }

  #backlog(): Pick<Claimed, "backlog" | "nextDueAt"> {
    const times = this.#services.store.tasks.waiting().flatMap(({ facts }) => facts?.waiting?.until ?? []);
    return { backlog: this.counts().pending, nextDueAt: times.length > 0 ? Math.min(...times) : null };
  }

  /** One at a time, since a lease runs from its claim, and the next claim may hang. */
  async #claimShared(filter: ClaimFilter): Promise<Grant[]> {
    const { store, environments } = this.#services;
    if (this.fleet) await this.cancellations.deliver();
    const loan = this.fleet?.loopElsewhere && (await this.fleet.loans.claim(filter));
    const grant = loan || (await this.fleet?.queue.claim(filter));
    if (!grant) return [];
    const { task, lease } = grant;
    const { env: extra, ...request } = task.request;
    if (store.tasks.get(task.id)?.status === "running") {
      // Its last lease here has lapsed, and that worker is still being ended.
      await this.fleet?.queueOf(lease).release(lease, { ...this.#view({ job: task }), runs: lease.earlier });
      return [];
    }
    try {
      environments.keep(task.id, { extra });
      await environments.sync(task.id);
      this.tellGuards(task.id, lease);
      store.db.commit(() => {
        store.tasks.insert({ ...task, request });
        store.tasks.move(task.id, "running", lease);
        store.tasks.writeFacts(task.id, null);
      });
      return [grant];
    } catch (error) {
      throw this.#giveBack([grant], error);
    }
  }

  /** Tasks that were claimed but cannot be begun must not read as running. Returns `error`, having reported it. */
  #giveBack(grants: Grant[], error: unknown): unknown {
    const { store, environments, health } = this.#services;
    for (const { task, lease } of grants) {
      // Whoever asked for a task to start at once is told that it failed.
      const stays = !isShared(lease) && !(task.request.now && !store.tasks.get(task.id)?.facts);
      store.db.later(() => (stays ? store.tasks.move(task.id, "queued", null) : store.tasks.remove(task.id)));
      if (isShared(lease))
        this.fleet
          ?.queueOf(lease)
          .release(lease, { ...waitingTask(task), runs: lease.earlier })
          .catch(() => {});
      if (!stays) environments.forget(task.id);
    }
    if (!noteShortage(error)) health.report("claims", `No task can be started: ${messageOf(error)}`, 15_000);
    return error;
  }

  #claimOf({ task, lease }: Grant, loop: LoopFacts | null): Claim {
    const { tasks, runs, messages } = this.#services.store;
    const facts = tasks.get(task.id)?.facts ?? null;
    const saved = facts?.run && runs.get(facts.run.id);
    return {
      job: claimedJob(this.#services, task, lease, loop),
      lease,
      facts,
      messages: messages.ofTask(task.id),
      run: saved && !saved.end ? saved : null,
    };
  }

  /**
   * The guards end the workers of a task or a loop at this time, whatever has become of the daemon. It is the file's time too, which
   * a wrapper can compare before it starts a command.
   */
  tellGuards(holder: string, { renewedAt, durationMs }: Pick<Lease, "renewedAt" | "durationMs">): void {
    const [file, endsAt] = [leaseFile(this.#services.stateDir, holder), renewedAt + ((durationMs ?? 0) * 2) / 3];
    writeFileSync(`${file}.tmp`, String(endsAt), { mode: 0o600 });
    utimesSync(`${file}.tmp`, endsAt / 1000, endsAt / 1000);
    freeingLater(file, () => renameSync(`${file}.tmp`, file));
  }

  #queueOf(lease: Lease): Pick<Queue, "renew" | "settle" | "release"> {
    return isShared(lease) ? (this.fleet?.queueOf(lease) ?? NOT_JOINED) : this.local;
  }

  #view({ job }: { job: { id: string } }): Task {
    const record = this.#services.store.tasks.get(job.id);
    if (!record) throw new Error(`task ${job.id} is not in the store`);
    return this.#present(record);
  }
}

/** For a shared lease that a daemon inherits without having joined the queue. It cannot be kept, so it is left to lapse. */
const NOT_JOINED = {
  renew: () => Promise.reject(new Error("this daemon has not joined the shared queue")),
  settle: async () => false,
  release: async () => {},
};
