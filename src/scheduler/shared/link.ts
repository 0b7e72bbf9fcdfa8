import type { BackendFactory } from "bullmq";

/** A connection that has been silent for this long with a question open is given up, and made anew. */
export const DEAD_AFTER_MS = 10_000;

/**
 * All of a host's connections to the database: one to Redis, or two to PostgreSQL. BullMQ would open a further one for
 * each lane to block on, which manual mode never uses.
 */
export interface Link {
  backend: BackendFactory;
  /** Resolves once the database can be used. After a failure it can be called again. */
  ready(): Promise<unknown>;
  /** What to tell a person, if `error` is an answer of the database's that waiting will not change. */
  objection(error: unknown): string | null;
  close(): Promise<void>;
}
