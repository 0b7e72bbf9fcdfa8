import { unescape as decode } from "node:querystring";
import { type IQueueBackend, Queue, Worker } from "bullmq";
import { messageOf, Refusal } from "../../contract/refusal.ts";
import type { Link } from "./link.ts";
import type { Packed } from "./packed.ts";
import { postgresLink } from "./postgres.ts";
import { redisLink } from "./redis.ts";

export interface EngineOptions {
  url: string;
  name: string;
  leaseMs: number;
}

type PackedQueue<Data> = Queue<Packed<Data>, unknown, string, Packed<Data>, unknown, string, IQueueBackend>;
type PackedWorker<Data> = Worker<Packed<Data>, unknown, string, IQueueBackend>;

/** The BullMQ objects of one shared queue. It hides which database they are in. */
export class Engine {
  readonly #options: EngineOptions;
  readonly #link: Link;
  readonly #queues = new Map<string, PackedQueue<unknown>>();
  readonly #workers = new Map<string, PackedWorker<unknown>>();
  #lastError = "";
  /** Why the last call failed, until one succeeds. */
  outage: string | null = null;

  constructor(options: EngineOptions) {
    this.#options = options;
    this.#link = (options.url.startsWith("redis") ? redisLink : postgresLink)(options.url, this.#note);
  }

  /**
   * Runs calls on the engine. They end within a time limit, in a result or in a refusal that holds no password. Work
   * that has not begun by then never does, and the result of work that has goes to `ifLate`.
   */
  async call<T>(work: () => Promise<T>, ifLate?: (result: T) => void): Promise<T> {
    let timer: NodeJS.Timeout | undefined;
    let attempt: Promise<T> | undefined;
    const timeout = new Promise<never>((_, reject) => {
      const limitMs = Math.min(5000, Math.max(2000, this.#options.leaseMs / 6));
      timer = setTimeout(() => reject(new Error(this.#lastError || "it did not answer")), limitMs);
    });
    try {
      await Promise.race([this.#link.ready(), timeout]);
      attempt = work();
      const result = await Promise.race([attempt, timeout]);
      this.outage = null;
      this.#lastError = "";
      return result;
    } catch (error) {
      if (error instanceof Refusal) throw error;
      attempt?.then(ifLate, () => {});
      const objection = this.#link.objection(error);
      const trouble = objection ? `cannot be used: ${objection}` : `cannot be reached: ${messageOf(error)}`;
      this.outage = `The queue at ${this.#place} ${this.#masked(trouble)}`;
      throw new Refusal(503, this.outage);
    } finally {
      clearTimeout(timer);
    }
  }

  queue<Data>(part: string): PackedQueue<Data> {
    // Nothing reads BullMQ's stream of events, which would otherwise keep 10,000 copies of tasks' progress.
    const options = { connection: {}, streams: { events: { maxLen: 10 } } };
    const queue =
      this.#queues.get(part) ??
      new Queue(`${this.#options.name}.${part}`, options, this.#link.backend).on("error", this.#note);
    this.#queues.set(part, queue);
    return queue as PackedQueue<Data>;
  }

  /** In manual mode: it runs nothing, and only moves the jobs of lapsed leases back to waiting. */
  worker<Data>(part: string): PackedWorker<Data> {
    const worker = this.#workers.get(part) ?? this.#newWorker(part);
    this.#workers.set(part, worker);
    return worker as PackedWorker<Data>;
  }

  async close(): Promise<void> {
    await Promise.allSettled([...this.#workers.values(), ...this.#queues.values()].map((part) => part.close(true)));
    await this.#link.close();
  }

  #newWorker(part: string): PackedWorker<unknown> {
    const { name, leaseMs } = this.#options;
    const options = {
      connection: {},
      autorun: false,
      lockDuration: leaseMs,
      stalledInterval: Math.ceil(Math.min(leaseMs / 6, 5000)),
      // However often a task's hosts die, it is not the task that has failed.
      maxStalledCount: 1_000_000,
    };
    const worker: PackedWorker<unknown> = new Worker(`${name}.${part}`, null, options, this.#link.backend);
    worker.on("error", this.#note).startStalledCheckTimer().catch(this.#note);
    return worker;
  }

  readonly #note = (error: unknown): void => {
    this.#lastError = messageOf(error);
  };

  /** The database's address, without its credentials. */
  get #place(): string {
    const { protocol, host, pathname } = new URL(this.#options.url);
    return `${protocol}//${host}${pathname}`;
  }

  #masked(text: string): string {
    const { password, searchParams } = new URL(this.#options.url);
    const secrets = [password, decode(password), searchParams.get("password")];
    return secrets.reduce<string>((masked, secret) => (secret ? masked.replaceAll(secret, "***") : masked), text);
  }
}
