import { randomUUID } from "node:crypto";
import { LIMITS } from "../contract/limits.ts";
import type { Task } from "../contract/task.ts";
import type { ClaimFilter } from "../machines/driver/effects.ts";
import type { Renewal } from "../machines/task/effects.ts";
import type { Lease } from "../machines/task/record.ts";
import type { QueuedTask } from "../store/queue.ts";
import { type Grant, type Queue, queueFull } from "../store/queue.ts";
import type { Store } from "../store/store.ts";
import type { TaskRecord } from "../store/task-record.ts";
import { command } from "./at-rest.ts";

/** The queue of one daemon. Its leases never expire: the next daemon inherits them. */
export class LocalQueue implements Queue {
  readonly #store: Store;
  readonly #present: (record: TaskRecord) => Task;

  constructor(store: Store, present: (record: TaskRecord) => Task) {
    this.#store = store;
    this.#present = present;
  }

  async add(task: QueuedTask): Promise<boolean> {
    return this.addNow(task);
  }

  addNow(task: QueuedTask): boolean {
    const { db, tasks } = this.#store;
    if (tasks.get(task.id)) return false;
    if (tasks.counts().pending >= LIMITS.queuedTasks) throw queueFull();
    return db.commit(() => tasks.insert(task));
  }

  /** Adds a task and claims it in one move, for work that starts at once. */
  addClaimed(task: QueuedTask): Grant | null {
    const { db, tasks } = this.#store;
    return db.commit(() => (tasks.insert(task) ? this.#grant(task) : null));
  }

  async claim(filter: ClaimFilter): Promise<Grant | null> {
    return this.claimSeveral(filter, 1)[0] ?? null;
  }

  /** Claims up to `most` tasks in one transaction. */
  claimSeveral(filter: ClaimFilter, most: number): Grant[] {
    const { db, tasks } = this.#store;
    const records = tasks.next(filter, most);
    return records.length > 0 ? db.commit(() => records.map((record) => this.#grant(tasks.withRequest(record)))) : [];
  }

  async renew(lease: Lease): Promise<Renewal> {
    return this.#holds(lease) ? { result: "renewed", renewedAt: Date.now() } : { result: "refused" };
  }

  /** Notices are made from the journal's row, so a crash must not keep the ending without it. */
  async settle(lease: Lease, { id, title, status, reason, detail }: Task): Promise<boolean> {
    if (!this.#holds(lease)) return false;
    const { journal, tasks } = this.#store;
    journal.commitWith({ event: "task", taskId: id, title, status, reason, detail }, () =>
      tasks.move(id, status, lease),
    );
    return true;
  }

  async release(lease: Lease): Promise<void> {
    const { db, tasks } = this.#store;
    if (this.#holds(lease)) db.commit(() => tasks.move(lease.taskId, "queued", lease));
  }

  async cancel(id: string): Promise<boolean> {
    return command(this.#store, id, { type: "cancel", detail: "it was cancelled" });
  }

  async get(id: string): Promise<Task | undefined> {
    const record = this.#store.tasks.get(id);
    return record && this.#present(record);
  }

  #grant(task: QueuedTask): Grant {
    const lease = {
      taskId: task.id,
      lane: task.lanes[0],
      token: randomUUID(),
      durationMs: null,
      renewedAt: Date.now(),
      earlier: [],
    };
    this.#store.tasks.move(task.id, "running", lease);
    return { task, lease };
  }

  #holds({ taskId, token }: Lease): boolean {
    const record = this.#store.tasks.get(taskId);
    return record?.status === "running" && record.lease?.token === token;
  }
}
