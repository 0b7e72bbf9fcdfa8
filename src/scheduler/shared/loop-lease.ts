import { randomUUID } from "node:crypto";
import type { LoopLease } from "../../machines/ownership.ts";
import type { Engine } from "./engine.ts";
import { jobIdOf, nameOf, pack } from "./packed.ts";

/** Decides which host owns a shared loop. Each loop has one job, and its owner is whoever holds that job's lock. */
export class LoopLeases {
  readonly durationMs: number;
  readonly #engine: Engine;

  constructor(engine: Engine, durationMs: number) {
    this.#engine = engine;
    this.durationMs = durationMs;
  }

  /** For a loop that no other host knows of yet. One that takes its job for a moment hands it back. */
  async open(loopId: string): Promise<LoopLease> {
    await this.#engine.call(() => this.#queue.add("loop", pack(loopId), { jobId: jobIdOf(loopId) }));
    for (const began = Date.now(); Date.now() - began < 5000; ) {
      const lease = await this.claim(loopId);
      if (lease) return lease;
    }
    throw new Error("the shared queue did not give this host the loop's lease");
  }

  /** Null while another host holds it. */
  claim(loopId: string): Promise<LoopLease | null> {
    return this.#engine.call(async () => {
      const [token, renewedAt] = [randomUUID(), Date.now()];
      const job = await this.#worker.getNextJob(token, { block: false });
      if (!job) return null;
      if (nameOf(job.id ?? "") === loopId) return { loopId, token, renewedAt, durationMs: this.durationMs };
      // Another loop's: either one that is just being opened, or one that a later loop has replaced.
      if (Date.now() - job.timestamp < 10_000) await job.moveToWait(token);
      else await job.moveToCompleted(null, token, false).then(() => job.remove());
      return null;
    });
  }

  /** Null if the lease has lapsed. */
  renew(lease: LoopLease): Promise<LoopLease | null> {
    const renewedAt = Date.now();
    return this.#engine.call(async () => {
      const refused = await this.#worker.extendJobLocks([jobIdOf(lease.loopId)], [lease.token], lease.durationMs);
      return refused.length === 0 ? { ...lease, renewedAt } : null;
    });
  }

  /** Lets another host take the loop at once. */
  async release({ loopId, token }: LoopLease): Promise<void> {
    await this.#engine.call(async () => (await this.#queue.getJob(jobIdOf(loopId)))?.moveToWait(token)).catch(() => {});
  }

  get #queue() {
    return this.#engine.queue<string>("owners");
  }

  get #worker() {
    return this.#engine.worker<string>("owners");
  }
}
