import { createPostgresBackend, DEFAULT_SCHEMA, Queue, runMigrations, Worker } from "bullmq";
import { Redis } from "ioredis";
import pg from "pg";
import { messageOf, Refusal } from "../protocol/refusal.ts";

export interface EngineOptions {
  url: string;
  name: string;
  leaseMs: number;
}

/** The connection to BullMQ's database, and the BullMQ objects on it. It hides which database that is. */
export class Engine {
  readonly #options: EngineOptions;
  readonly #pool: pg.Pool | undefined;
  readonly #redis: Redis | undefined;
  readonly #queues = new Map<string, Queue>();
  readonly #workers = new Map<string, Worker>();
  #ready: Promise<unknown> | null = null;
  #lastError = "";
  /** Why the last call failed, until one succeeds. */
  outage: string | null = null;

  constructor(options: EngineOptions) {
    this.#options = options;
    if (options.url.startsWith("redis")) {
      this.#redis = new Redis(options.url, { maxRetriesPerRequest: null, retryStrategy: () => 250 });
    } else {
      const timeouts = { connectionTimeoutMillis: this.#timeoutMs, query_timeout: 2 * this.#timeoutMs };
      this.#pool = new pg.Pool({
        connectionString: options.url,
        max: 4,
        options: `-c search_path=${DEFAULT_SCHEMA}`,
        ...timeouts,
      });
      this.#pool.on("connect", (client) => client.on("error", this.#note));
    }
    (this.#redis ?? this.#pool)?.on("error", this.#note);
  }

  /** The database's address, without its credentials. */
  get place(): string {
    const { protocol, host, pathname } = new URL(this.#options.url);
    return `${protocol}//${host}${pathname}`;
  }

  /** Runs calls on the engine. They end within a time limit, in a result or in a refusal that holds no password. */
  async call<T>(work: () => Promise<T>, ifLate?: (result: T) => void): Promise<T> {
    let timer: NodeJS.Timeout | undefined;
    const attempt = this.#connect().then(work);
    const timeout = new Promise<never>((_, reject) => {
      timer = setTimeout(() => {
        attempt.then(ifLate, () => {});
        reject(new Error(this.#lastError || "it did not answer"));
      }, this.#timeoutMs);
    });
    try {
      const result = await Promise.race([attempt, timeout]);
      this.outage = null;
      this.#lastError = "";
      return result;
    } catch (error) {
      if (error instanceof Refusal) throw error;
      this.outage = `The queue at ${this.place} cannot be reached: ${this.#masked(messageOf(error))}`;
      // BullMQ remembers a failed first contact for good, so its objects are made anew.
      if (this.#pool) this.#forget();
      throw new Refusal(503, this.outage);
    } finally {
      clearTimeout(timer);
    }
  }

  queue(part: string): Queue {
    const name = `${this.#options.name}.${part}`;
    const queue = this.#queues.get(part) ?? new Queue(name, this.#connection, this.#backend).on("error", this.#note);
    this.#queues.set(part, queue);
    return queue;
  }

  /** In manual mode: it runs nothing, and only moves the jobs of lapsed leases back to waiting. */
  worker(part: string): Worker {
    const known = this.#workers.get(part);
    if (known) return known;
    const { name, leaseMs } = this.#options;
    const leases = {
      lockDuration: leaseMs,
      stalledInterval: Math.ceil(Math.min(leaseMs / 6, 5000)),
      maxStalledCount: 1_000_000,
    };
    const worker = new Worker(
      `${name}.${part}`,
      null,
      { ...this.#connection, ...leases, autorun: false },
      this.#backend,
    );
    worker.on("error", this.#note).startStalledCheckTimer().catch(this.#note);
    this.#workers.set(part, worker);
    return worker;
  }

  async close(): Promise<void> {
    await Promise.allSettled(this.#forget());
    this.#redis?.disconnect();
    await this.#pool?.end();
  }

  #forget(): Promise<void>[] {
    const closing = [...this.#workers.values(), ...this.#queues.values()].map((part) =>
      part.close(true).catch(this.#note),
    );
    this.#workers.clear();
    this.#queues.clear();
    return closing;
  }

  #connect(): Promise<unknown> {
    this.#ready ??= this.#migrate().catch((error) => {
      this.#ready = null;
      throw error;
    });
    return this.#ready;
  }

  async #migrate(): Promise<void> {
    const client = await this.#pool?.connect();
    if (client) await runMigrations(client).finally(() => client.release());
  }

  // BullMQ types a queue by its back end. Both offer all that is used here, so both go under the default's type.
  get #connection() {
    return { connection: (this.#redis ?? this.#pool) as Redis };
  }

  get #backend() {
    return (this.#pool && createPostgresBackend) as unknown as undefined;
  }

  get #timeoutMs(): number {
    return Math.min(5000, Math.max(1000, this.#options.leaseMs / 6));
  }

  readonly #note = (error: unknown): void => {
    this.#lastError = messageOf(error);
  };

  #masked(text: string): string {
    const { password, searchParams } = new URL(this.#options.url);
    const secrets = [password, new URLSearchParams(`p=${password}`).get("p"), searchParams.get("password")];
    return secrets.reduce<string>((masked, secret) => (secret ? masked.replaceAll(secret, "***") : masked), text);
  }
}
