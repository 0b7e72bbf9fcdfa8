import { randomUUID } from "node:crypto";
import type { Job } from "bullmq";
import type { Renewal } from "../protocol/effects.ts";
import { LIMITS } from "../protocol/limits.ts";
import type { Run } from "../protocol/run.ts";
import type { Task } from "../protocol/task.ts";
import type { ClaimFilter, Lease, QueuedTask } from "../protocol/task-facts.ts";
import { waitingTask } from "../protocol/waiting.ts";
import type { Engine } from "./engine.ts";
import { CANCELLED_IN_QUEUE, type Grant, type Queue, queueFull } from "./queue.ts";

/** BullMQ's priorities are positive, and its lowest goes first. */
const TOP_PRIORITY = 1_000_001;
/** A task that a host could not start must not come straight back to it. */
const PAUSE_AFTER_RELEASE_MS = 2000;

/** A job of the index, which no worker takes. It makes ids unique across lanes, and carries cancellations. */
interface Listing {
  lane: string;
  /** The task as it stood when it last joined the queue. */
  task: Task;
  cancelled: boolean;
}

/**
 * A queue that hosts share. Each agent has a BullMQ queue of its own, a lane, so that a host claims only what it can
 * run. A lease is BullMQ's lock on a job.
 */
export class BullQueue implements Queue {
  readonly #engine: Engine;
  readonly #leaseMs: number;
  readonly #lanes: () => string[];
  #turn = 0;

  constructor(engine: Engine, leaseMs: number, lanes: () => string[]) {
    this.#engine = engine;
    this.#leaseMs = leaseMs;
    this.#lanes = lanes;
  }

  add(task: QueuedTask): Promise<boolean> {
    return this.#engine.call(async () => {
      const jobId = jobIdOf(task.id);
      const known = await this.#listing(task.id);
      if (!known && (await this.#lane(task.lanes[0]).count()) >= LIMITS.queuedTasks) throw queueFull();
      if (!known)
        await this.#index.add("task", { lane: task.lanes[0], task: waitingTask(task), cancelled: false }, { jobId });
      // Whoever was first in the index chose the lane. Both adds do nothing the second time, so a crash between heals.
      const { lane } = (known ?? (await this.#listing(task.id)))?.data ?? { lane: task.lanes[0] };
      await this.#lane(lane).add("task", task, { jobId, priority: TOP_PRIORITY - task.priority });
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
      const [listing] = await Promise.all([this.#listing(lease.taskId), this.#publish(lease, progress)]);
      return { result: listing?.data.cancelled ? "cancelled" : "renewed", renewedAt };
    });
  }

  settle(lease: Lease, result: Task): Promise<boolean> {
    return this.#engine.call(async () => {
      const job = await this.#job(lease.lane, lease.taskId);
      // An earlier call may have got through, and only its answer been lost.
      if (job?.returnvalue) return job.returnvalue.token === lease.token;
      if (!job || !(await this.#extend(lease))) return false;
      await job.moveToCompleted({ token: lease.token, task: result }, lease.token, false);
      return true;
    });
  }

  release(lease: Lease, progress: Task): Promise<void> {
    return this.#engine.call(async () => {
      if (!(await this.#extend(lease))) return;
      await this.#publish(lease, progress);
      await this.#handBack(lease, progress.reason === "lease-lost" ? 0 : PAUSE_AFTER_RELEASE_MS);
    });
  }

  /** A task that is running is flagged too, and its holder learns of it with the next renewal. */
  async cancel(id: string): Promise<boolean> {
    const task = await this.get(id);
    if (!task || task.endedAt) return false;
    await this.#engine.call(async () => {
      const listing = await this.#listing(id);
      await listing?.updateData({
        ...listing.data,
        task: { ...task, endedAt: new Date().toISOString() },
        cancelled: true,
      });
    });
    return task.status === "queued";
  }

  async requeue(id: string): Promise<boolean> {
    const task = await this.get(id);
    if (!task?.endedAt) return false;
    return this.#engine.call(async () => {
      const listing = await this.#listing(id);
      const job = listing && (await this.#job(listing.data.lane, id));
      if (!listing || !job) return false;
      const waiting: Task = { ...task, status: "queued", endedAt: null, reason: null, detail: null, landed: false };
      await listing.updateData({ ...listing.data, task: waiting, cancelled: false });
      await job.updateProgress(waiting);
      if (job.returnvalue) await job.retry("completed");
      return true;
    });
  }

  get(id: string): Promise<Task | undefined> {
    return this.#engine.call(async () => {
      const listing = (await this.#listing(id))?.data;
      if (!listing) return undefined;
      const state = await this.#lane(listing.lane).getJobState(jobIdOf(id));
      const job = await this.#job(listing.lane, id);
      if (job?.returnvalue) return job.returnvalue.task;
      const task = progressOf(job) ?? listing.task;
      if (state === "active") return { ...task, status: "running", endedAt: null };
      const waiting = {
        ...task,
        status: "queued" as const,
        runs: task.runs.map(lapsed),
        steps: task.steps.map(lapsed),
      };
      return listing.cancelled ? { ...waiting, ...CANCELLED_IN_QUEUE, endedAt: listing.task.endedAt } : waiting;
    });
  }

  /** Newest first. */
  ids(limit = 0): Promise<string[]> {
    return this.#engine.call(async () => (await this.#index.getRanges(["wait"], 0, limit - 1)).map(taskIdOf));
  }

  counts(lanes: string[]): Promise<{ pending: number; claimed: number; done: number }> {
    return this.#engine.call(async () => {
      const all = await Promise.all(lanes.map((lane) => this.#lane(lane).getJobCounts()));
      const total = (...states: string[]) =>
        all.reduce((sum, counts) => states.reduce((n, state) => n + (counts[state] ?? 0), sum), 0);
      return {
        pending: total("waiting", "prioritized", "delayed"),
        claimed: total("active"),
        done: total("completed"),
      };
    });
  }

  prune(maxAgeMs: number): Promise<void> {
    return this.#engine.call(async () => {
      for (const lane of this.#lanes()) {
        for (const jobId of await this.#lane(lane).clean(maxAgeMs, 200, "completed")) await this.#index.remove(jobId);
      }
    });
  }

  async #claimFrom(lane: string): Promise<Grant | null> {
    for (;;) {
      const [token, renewedAt] = [randomUUID(), Date.now()];
      const job: TaskJob | undefined = await this.#engine.worker(`lane.${lane}`).getNextJob(token, { block: false });
      if (!job) return null;
      const listing = (await this.#listing(job.data.id))?.data;
      const earlier = (progressOf(job)?.runs ?? []).map(lapsed);
      if (!listing?.cancelled) {
        return {
          task: job.data,
          lease: { taskId: job.data.id, lane, token, durationMs: this.#leaseMs, renewedAt, earlier },
        };
      }
      await job.moveToCompleted(
        { token, task: { ...listing.task, ...CANCELLED_IN_QUEUE, runs: earlier } },
        token,
        false,
      );
    }
  }

  async #handBack({ lane, taskId, token }: Lease, pauseMs = 0): Promise<void> {
    const job = await this.#job(lane, taskId);
    await (pauseMs > 0 ? job?.moveToDelayed(Date.now() + pauseMs, token) : job?.moveToWait(token));
  }

  async #extend({ lane, taskId, token, durationMs }: Lease): Promise<boolean> {
    const refused = await this.#engine
      .worker(`lane.${lane}`)
      .extendJobLocks([jobIdOf(taskId)], [token], durationMs ?? this.#leaseMs);
    return refused.length === 0;
  }

  #publish({ lane, taskId }: Lease, progress: Task): Promise<void> {
    return this.#lane(lane).updateJobProgress(jobIdOf(taskId), progress);
  }

  #listing(id: string): Promise<Job<Listing> | undefined> {
    return this.#index.getJob(jobIdOf(id));
  }

  #job(lane: string, id: string): Promise<TaskJob | undefined> {
    return this.#lane(lane).getJob(jobIdOf(id));
  }

  #lane(lane: string) {
    return this.#engine.queue(`lane.${lane}`);
  }

  get #index() {
    return this.#engine.queue("index");
  }
}

type TaskJob = Job<QueuedTask, { token: string; task: Task } | null>;

function progressOf(job: TaskJob | undefined): Task | undefined {
  return typeof job?.progress === "object" && job.progress ? (job.progress as Task) : undefined;
}

/** A run that was live when its lease lapsed has been ended by its guard, or by its host's death. */
function lapsed(run: Run): Run {
  if (run.outcome) return run;
  const ending = {
    state: "killed",
    outcome: "killed",
    reason: "lease-lost",
    detail: "its host stopped renewing its lease",
  } as const;
  return { ...run, ...ending, activity: null, attention: null, tool: null, deadline: null };
}

/** BullMQ takes no colon in an id, and no id that is a number. */
function jobIdOf(taskId: string): string {
  return `t${Buffer.from(taskId).toString("base64url")}`;
}

function taskIdOf(jobId: string): string {
  return Buffer.from(jobId.slice(1), "base64url").toString();
}
