import { once } from "node:events";
import {
  type BackendFactory,
  createRedisBackend,
  DEFAULT_SCHEMA,
  PostgresConnection,
  PostgresQueueBackend,
  runMigrations,
} from "bullmq";
import { Redis } from "ioredis";
import pg from "pg";

/** A connection that has been silent for this long with a question open is given up, and made anew. */
const DEAD_AFTER_MS = 10_000;

/**
 * All of a host's connections to the database: one to Redis, or two to PostgreSQL. BullMQ would open a further one for
 * each lane to block on, which manual mode never uses.
 */
export interface Link {
  backend: BackendFactory;
  /** Resolves once the database can be used. After a failure it can be called again. */
  ready(): Promise<unknown>;
  close(): Promise<void>;
}

export function openLink(url: string, onError: (error: unknown) => void): Link {
  return url.startsWith("redis") ? redisLink(url, onError) : postgresLink(url, onError);
}

function redisLink(url: string, onError: (error: unknown) => void): Link {
  const patience = { connectTimeout: DEAD_AFTER_MS, socketTimeout: DEAD_AFTER_MS };
  const redis = new Redis(url, { maxRetriesPerRequest: null, retryStrategy: () => 250, ...patience });
  redis.on("error", onError);
  let reconnected: Promise<unknown> | null = null;
  return {
    backend: (name, options) => createRedisBackend(name, { ...options, connection: redis }),
    async ready() {
      if (redis.status === "ready") return;
      reconnected ??= once(redis, "ready").finally(() => {
        reconnected = null;
      });
      await reconnected;
    },
    close: async () => redis.disconnect(),
  };
}

function postgresLink(url: string, onError: (error: unknown) => void): Link {
  const pool = new pg.Pool({
    connectionString: url,
    max: 2,
    options: `-c search_path=${DEFAULT_SCHEMA}`,
    application_name: "unwedge",
    connectionTimeoutMillis: DEAD_AFTER_MS,
    query_timeout: DEAD_AFTER_MS,
  });
  pool.on("error", onError).on("connect", (client) => client.on("error", onError));
  const connection = new PostgresConnection(pool);
  let migrated: Promise<unknown> | null = null;
  // BullMQ's own would remember a failed first contact for good.
  connection.waitUntilReady = async () => {
    migrated ??= migrate(pool).catch((error) => {
      migrated = null;
      throw error;
    });
    await migrated;
  };
  return {
    backend: (name, options) => new PostgresQueueBackend(connection, name, { ...options, connection: pool }, false),
    ready: () => connection.waitUntilReady(),
    close: () => pool.end(),
  };
}

async function migrate(pool: pg.Pool): Promise<void> {
  const client = await pool.connect();
  // Closing the connection frees the migration's lock, however far that got.
  await runMigrations(client).finally(() => client.release(true));
}
