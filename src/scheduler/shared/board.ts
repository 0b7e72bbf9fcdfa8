import type { Engine } from "./engine.ts";
import { jobIdOf, pack, unpack } from "./packed.ts";

/** Values that all hosts can read, by name. Each is a job that no worker takes. */
export class Board<Value> {
  readonly #engine: Engine;
  readonly #part: string;

  constructor(engine: Engine, part: string) {
    this.#engine = engine;
    this.#part = part;
  }

  put(name: string, value: Value): Promise<void> {
    return this.#engine.call(async () => {
      const job = await this.#queue.getJob(jobIdOf(name));
      await (job ? job.updateData(pack(value)) : this.#queue.add(this.#part, pack(value), { jobId: jobIdOf(name) }));
    });
  }

  get(name: string): Promise<Value | undefined> {
    return this.#engine.call(async () => {
      const job = await this.#queue.getJob(jobIdOf(name));
      return job && unpack(job.data);
    });
  }

  all(): Promise<Value[]> {
    return this.#engine.call(async () =>
      (await this.#queue.getJobs(["wait"])).flatMap((job) => (job ? [unpack(job.data)] : [])),
    );
  }

  async remove(name: string): Promise<void> {
    await this.#engine.call(() => this.#queue.remove(jobIdOf(name)));
  }

  get #queue() {
    return this.#engine.queue<Value>(this.#part);
  }
}
