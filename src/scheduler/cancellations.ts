import { setTimeout } from "node:timers/promises";
import type { Task } from "../contract/task.ts";
import type { Lease } from "../machines/task/facts.ts";
import type { Store } from "../store/store.ts";
import type { TaskRecord } from "../store/task-record.ts";
import type { BullQueue } from "./shared/bullmq.ts";

const RETRY_MS = 250;

/**
 * The shared tasks that were cancelled on this host, until their queue has taken that in. They are stored, so neither an
 * outage nor a restart brings one back.
 */
export class Cancellations {
  readonly #store: Store;
  readonly #queue: BullQueue | undefined;
  readonly #present: (record: TaskRecord) => Task;
  /** The lease under which each was cancelled, by the task's id. */
  readonly #leases: Map<string, Lease>;
  #delivery: Promise<void> | null = null;
  #trying = false;

  /** A daemon that has not joined the queue only keeps them for one that has. */
  constructor(store: Store, queue: BullQueue | undefined, present: (record: TaskRecord) => Task) {
    this.#store = store;
    this.#queue = queue;
    this.#present = present;
    this.#leases = new Map(store.note("cancelled")?.map((lease) => [lease.taskId, lease]));
    void this.#keepTrying();
  }

  has(taskId: string): boolean {
    return this.#leases.has(taskId);
  }

  add(lease: Lease): void {
    this.#leases.set(lease.taskId, lease);
    this.#save();
    void this.#keepTrying();
  }

  remove(taskId: string): void {
    if (this.#leases.delete(taskId)) this.#save();
  }

  /** Tells the queue of each. It rejects while the queue is down. */
  deliver(): Promise<void> {
    this.#delivery ??= this.#deliverAll().finally(() => {
      this.#delivery = null;
    });
    return this.#delivery;
  }

  async #deliverAll(): Promise<void> {
    const queue = this.#queue;
    if (!queue) return;
    for (const [id, lease] of this.#leases) {
      const record = this.#store.tasks.get(id);
      // A lease that still holds can give the whole result. Otherwise the task is flagged, wherever it now is.
      const settled = record?.endedAt && (await queue.settle(lease, this.#present(record)));
      if (!settled) await queue.cancel(id, lease);
      if (record?.status !== "running") this.remove(id);
    }
  }

  async #keepTrying(): Promise<void> {
    if (this.#trying || !this.#queue) return;
    this.#trying = true;
    while (this.#leases.size > 0) {
      await this.deliver().catch(() => {});
      await setTimeout(RETRY_MS);
    }
    this.#trying = false;
  }

  #save(): void {
    this.#store.saveNote("cancelled", [...this.#leases.values()]);
  }
}
