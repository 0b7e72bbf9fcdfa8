import { randomUUID } from "node:crypto";
import { LIMITS } from "../../contract/limits.ts";
import type { Status } from "../../contract/status.ts";
import type { Task } from "../../contract/task.ts";
import type { ClaimFilter } from "../../machines/driver/effects.ts";
import type { Renewal } from "../../machines/task/effects.ts";
import type { Lease } from "../../machines/task/record.ts";
import { unknownDependency, waitingOn } from "../../store/dependencies.ts";
import type { QueuedTask } from "../../store/queue.ts";
import { type Grant, type Queue, queueFull } from "../../store/queue.ts";
import { waitingTask } from "../../store/waiting.ts";
import { isoTime } from "../../text/units.ts";
import { heldBackAmong, lookUp } from "./dependencies.ts";
import type { Engine } from "./engine.ts";
import { jobIdOf, nameOf, pack, unpack } from "./packed.ts";
import { type Listing, type Progress, progressOf, type Result, resultOf, standing } from "./standing.ts";

/** BullMQ's priorities are positive, and its lowest goes first. */
const TOP_PRIORITY = 1_000_001;
/** A task that a host could not start must not come straight back to it. */
const PAUSE_AFTER_RELEASE_MS = 2000;
const PRUNED_AT_ONCE = 200;
/** A task whose dependencies have not all succeeded is put aside for this long. One claim does so for this long at most. */
const DEPENDENCY_WAIT_MS = 2000;
const SIFTING_MS = 500;

/**
 * A queue that hosts share. Each agent has a BullMQ queue of its own, a lane, so that a host claims only what it can
 * run. A lease is BullMQ's lock on a job.
 */
export class BullQueue implements Queue {
  readonly #engine: Engine;
  readonly #leaseMs: number;
  readonly #lanes: () => string[];
  readonly #prefix: string;
  #turn = 0;

  /** With `ofLoans`, it is a second queue beside the first, for the attempts that a shared loop lends out. */
  constructor(engine: Engine, leaseMs: number, lanes: () => string[], ofLoans = false) {
    this.#prefix = ofLoans ? "lent." : "";
    this.#engine = engine;
    this.#leaseMs = leaseMs;
    this.#lanes = lanes;
  }

  add(task: QueuedTask): Promise<boolean> {
    return this.#engine.call(async () => {
      const known = await this.#listing(task.id);
      const { after } = task.request;
      const fresh = { lane: task.lanes[0], task: waitingTask(task), cancelledAt: null, forgiven: 0, after };
      if (!known) {
        const unknown = (await lookUp(after, this.#taskOf)).unmet.find(({ status }) => status === null);
        if (unknown) throw unknownDependency(unknown.id);
        if ((await this.#lane(fresh.lane).count()) >= LIMITS.queuedTasks) throw queueFull();
        await this.#index.add("task", pack(fresh), { jobId: jobIdOf(task.id) });
      }
      // Whoever was first in the index chose the lane. Both adds do nothing the second time, so a crash between heals.
      const { lane, cancelledAt } = known ?? (await this.#listing(task.id)) ?? fresh;
      if (!cancelledAt && lane === fresh.lane) await this.#enqueue(task);
      return !known;
    });
  }

  async claim({ closedLanes, holdNew }: ClaimFilter): Promise<Grant | null> {
    if (holdNew === "all") return null;
    const lanes = this.#lanes().filter((lane) => !closedLanes.includes(lane));
    for (let tried = 0; tried < lanes.length; tried++) {
      const lane = lanes[this.#turn++ % lanes.length] ?? "";
      const grant = await this.#engine.call(
        () => this.#claimFrom(lane),
        (late) => late && this.#handBack(late.lease).catch(() => {}),
      );
      if (grant) return grant;
    }
    return null;
  }

  renew(lease: Lease, progress: Task): Promise<Renewal> {
    const renewedAt = Date.now();
    return this.#engine.call(async () => {
      if (!(await this.#extend(lease))) return { result: "refused" };
      const [listing] = await Promise.all([this.#listing(lease.taskId), this.#publish(lease.lane, progress)]);
      return { result: listing?.cancelledAt ? "cancelled" : "renewed", renewedAt };
    });
  }

  settle(lease: Lease, result: Task): Promise<boolean> {
    const { lane, taskId, token } = lease;
    return this.#engine.call(async () => {
      const held = await this.#extend(lease);
      const job = await this.#job(lane, taskId);
      // An earlier call may have got through, and only its answer been lost.
      if (!job || !held) return resultOf(job)?.token === token;
      await job.moveToCompleted(pack<Result>({ token, task: result }), token, false);
      return true;
    });
  }

  release(lease: Lease, progress: Task): Promise<void> {
    return this.#engine.call(async () => {
      if (!(await this.#extend(lease))) return;
      await this.#publish(lease.lane, progress);
      await this.#handBack(lease, progress.reason === "lease-lost" ? 0 : PAUSE_AFTER_RELEASE_MS);
    });
  }

  /**
   * A task that is running is flagged too, and its holder learns of it with the next renewal. A cancel that was made
   * `under` a lease may come late, and leaves alone a task that has been retried since.
   */
  cancel(id: string, under?: Lease, onlyIfWaiting = false): Promise<boolean> {
    return this.#engine.call(async () => {
      const before = await this.#find(id);
      if (!before || before.task.endedAt) return false;
      if (onlyIfWaiting) return before.task.status === "queued" && (await this.#withdraw(before.listing, before.task));
      if (under && before.listing.forgiven !== (under.runsBeforeRetry ?? 0)) return false;
      await this.#relist({ ...before.listing, task: before.task, cancelledAt: isoTime(Date.now()) });
      // Every claim from now on sees the flag, so a task that nobody holds now will never run.
      const { task, job } = (await this.#find(id)) ?? {};
      if (task?.status !== "cancelled") return false;
      if (job && !resultOf(job)) {
        await this.#withdrawn.add("task", job.data, { jobId: jobIdOf(id) });
        await this.#lane(before.listing.lane).remove(jobIdOf(id));
      }
      return true;
    });
  }

  /** Makes a task that has ended wait again. Returns false for any other. */
  requeue(id: string): Promise<boolean> {
    return this.#engine.call(async () => {
      const found = await this.#find(id);
      if (!found?.task.endedAt || !(found.job || found.withdrawn)) return false;
      const { listing, job, withdrawn } = found;
      const task: Task = { ...found.task, status: "queued", endedAt: null, reason: null, cause: null, detail: null };
      await this.#relist({ ...listing, task, cancelledAt: null, forgiven: task.runs.length });
      if (job) await this.#publish(listing.lane, task);
      else if (withdrawn) await this.#enqueue(unpack(withdrawn.data));
      if (resultOf(job)) await job?.retry("completed");
      await withdrawn?.remove();
      return true;
    });
  }

  get(id: string): Promise<Task | undefined> {
    return this.#engine.call(async () => {
      const { task, listing } = (await this.#find(id)) ?? {};
      if (!task || task.endedAt || task.runs.length > 0) return task;
      // A host holds it for a moment to look at its dependencies, which is not running.
      const { unmet } = await lookUp(listing?.after, this.#taskOf);
      return unmet.length > 0 ? { ...task, status: "queued", ...waitingOn(unmet) } : task;
    });
  }

  /** The titles of the tasks that come after one which failed. It looks at the first few hundred of each lane. */
  heldBack(lanes: string[]): Promise<string[]> {
    return this.#engine.call(async () => {
      const jobs = await Promise.all(lanes.map((lane) => this.#lane(lane).getJobs(["delayed", "prioritized"], 0, 499)));
      return heldBackAmong(
        jobs.flat().flatMap((job) => (job ? unpack(job.data) : [])),
        this.#taskOf,
      );
    });
  }

  /** Newest first. All of them, with no `limit`. */
  ids(limit = 0): Promise<string[]> {
    return this.#engine.call(async () => (await this.#index.getRanges(["wait"], 0, limit - 1)).map(nameOf));
  }

  /** It also watches each lane with a claimed task for lapsed leases, since that lane's last host may be the dead one. */
  counts(lanes: string[]): Promise<Status["queue"]> {
    return this.#engine.call(async () => {
      const total = { pending: 0, claimed: 0, done: await this.#withdrawn.count() };
      for (const lane of lanes) {
        const {
          waiting = 0,
          prioritized = 0,
          delayed = 0,
          active = 0,
          completed = 0,
        } = await this.#lane(lane).getJobCounts();
        if (active > 0) this.#worker(lane);
        total.pending += waiting + prioritized + delayed;
        total.claimed += active;
        total.done += completed;
      }
      return total;
    });
  }

  /** Forgets tasks that ended longer ago than this. */
  prune(maxAgeMs: number): Promise<void> {
    return this.#engine.call(async () => {
      const ended = await Promise.all([
        this.#withdrawn.clean(maxAgeMs, PRUNED_AT_ONCE, "wait"),
        ...this.#lanes().map((lane) => this.#lane(lane).clean(maxAgeMs, PRUNED_AT_ONCE, "completed")),
      ]);
      for (const jobId of ended.flat()) await this.#index.remove(jobId);
    });
  }

  /** BullMQ removes no job that is locked, so a claim that comes at the same moment wins. */
  async #withdraw(listing: Listing, task: Task): Promise<boolean> {
    if (!(await this.#lane(listing.lane).remove(jobIdOf(task.id)))) return false;
    await this.#relist({ ...listing, task, cancelledAt: isoTime(Date.now()) });
    return true;
  }

  async #claimFrom(lane: string): Promise<Grant | null> {
    for (const began = Date.now(); ; ) {
      const [token, renewedAt] = [randomUUID(), Date.now()];
      const job = await this.#worker(lane).getNextJob(token, { block: false });
      if (!job) return null;
      const task = unpack(job.data);
      const listing = await this.#listing(task.id);
      const shown = listing ? standing(listing, job, false) : waitingTask(task);
      if (shown.endedAt) {
        await job.moveToCompleted(pack<Result>({ token, task: shown }), token, false);
        continue;
      }
      const { unmet, met: dependencies } = await lookUp(task.request.after, this.#taskOf);
      if (unmet.length > 0) {
        await job.moveToDelayed(Date.now() + DEPENDENCY_WAIT_MS, token);
        if (Date.now() - began > SIFTING_MS) return null;
        continue;
      }
      if (dependencies.length > 0) task.request.dependencies = dependencies;
      // What the last holder showed as live must not read so under this lease.
      if (progressOf(job)) await this.#publish(lane, shown);
      const past = { earlier: shown.runs, runsBeforeRetry: listing?.forgiven, ...(this.#prefix && { isLoan: true }) };
      return { task, lease: { taskId: task.id, lane, token, durationMs: this.#leaseMs, renewedAt, ...past } };
    }
  }

  readonly #taskOf = async (id: string) => (await this.#find(id))?.task;

  async #find(id: string) {
    const listing = await this.#listing(id);
    if (!listing) return undefined;
    // Only its listing is left of a task whose adding or pruning was cut short. A retry drops this copy last of all.
    const withdrawn = await this.#withdrawn.getJob(jobIdOf(id));
    // The state first, so that a task which ends in between reads as ended, and not as waiting.
    const state = await this.#lane(listing.lane).getJobState(jobIdOf(id));
    const job = await this.#job(listing.lane, id);
    if (!job && !withdrawn && !(await this.#listing(id))?.cancelledAt) return undefined;
    return { listing, job, withdrawn, task: standing(listing, job, state === "active") };
  }

  async #enqueue(task: QueuedTask): Promise<void> {
    const options = { jobId: jobIdOf(task.id), priority: TOP_PRIORITY - task.priority };
    await this.#lane(task.lanes[0]).add("task", pack(task), options);
  }

  async #handBack({ lane, taskId, token }: Lease, pauseMs = 0): Promise<void> {
    const job = await this.#job(lane, taskId);
    await (pauseMs > 0 ? job?.moveToDelayed(Date.now() + pauseMs, token) : job?.moveToWait(token));
  }

  async #extend({ lane, taskId, token, durationMs }: Lease): Promise<boolean> {
    const refused = await this.#worker(lane).extendJobLocks([jobIdOf(taskId)], [token], durationMs ?? this.#leaseMs);
    return refused.length === 0;
  }

  #publish(lane: string, task: Task): Promise<void> {
    return this.#lane(lane).updateJobProgress(jobIdOf(task.id), pack<Progress>({ task, at: Date.now() }));
  }

  async #listing(id: string): Promise<Listing | undefined> {
    const job = await this.#index.getJob(jobIdOf(id));
    return job && unpack(job.data);
  }

  async #relist(listing: Listing): Promise<void> {
    await (await this.#index.getJob(jobIdOf(listing.task.id)))?.updateData(pack(listing));
  }

  #job(lane: string, id: string) {
    return this.#lane(lane).getJob(jobIdOf(id));
  }

  #lane(lane: string) {
    return this.#engine.queue<QueuedTask>(`${this.#prefix}lane.${lane}`);
  }

  #worker(lane: string) {
    return this.#engine.worker<QueuedTask>(`${this.#prefix}lane.${lane}`);
  }

  get #index() {
    return this.#engine.queue<Listing>(`${this.#prefix}index`);
  }

  /** Tasks that were cancelled while they waited are kept here, where no worker takes them, in case of a retry. */
  get #withdrawn() {
    return this.#engine.queue<QueuedTask>(`${this.#prefix}withdrawn`);
  }
}
