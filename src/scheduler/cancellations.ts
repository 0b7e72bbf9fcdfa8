import type { Task } from "../contract/task.ts";
import type { Lease } from "../machines/task/record.ts";
import type { Store } from "../store/store.ts";
import type { TaskRecord } from "../store/task-record.ts";
import type { Fleet } from "./fleet.ts";

/**
 * The shared tasks that were cancelled on this host, until their queue has taken that in. They are stored, so neither an
 * outage nor a restart brings one back.
 */
export class Cancellations {
  readonly #store: Store;
  readonly #fleet: Fleet | null;
  readonly #present: (record: TaskRecord) => Task;
  /** The lease under which each was cancelled, by the task's id. */
  readonly #leases: Map<string, Lease>;
  #delivery: Promise<number> | null = null;
  /** Called when there is one more to deliver. */
  onAdded = () => {};

  /** A daemon that has not joined the queue only keeps them for one that has. */
  constructor(store: Store, fleet: Fleet | null, present: (record: TaskRecord) => Task) {
    this.#store = store;
    this.#fleet = fleet;
    this.#present = present;
    this.#leases = new Map(store.note("cancelled")?.map((lease) => [lease.taskId, lease]));
  }

  has(taskId: string): boolean {
    return this.#leases.has(taskId);
  }

  add(lease: Lease): void {
    this.#leases.set(lease.taskId, lease);
    this.#save();
    this.onAdded();
  }

  remove(taskId: string): void {
    if (this.#leases.delete(taskId)) this.#save();
  }

  /** Tells the queue of each, and resolves to how many must be told again. It rejects while the queue is down. */
  deliver(): Promise<number> {
    this.#delivery ??= this.#deliverAll().finally(() => {
      this.#delivery = null;
    });
    return this.#delivery;
  }

  async #deliverAll(): Promise<number> {
    if (!this.#fleet) return 0;
    for (const [id, lease] of this.#leases) {
      const queue = this.#fleet.queueOf(lease);
      const record = this.#store.tasks.get(id);
      // A lease that still holds can give the whole result. Otherwise the task is flagged, wherever it now is.
      const settled = record?.endedAt && (await queue.settle(lease, this.#present(record)));
      if (!settled) await queue.cancel(id, lease);
      if (record?.status !== "running") this.remove(id);
    }
    return this.#leases.size;
  }

  #save(): void {
    this.#store.saveNote("cancelled", [...this.#leases.values()]);
  }
}
