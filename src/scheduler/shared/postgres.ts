// BullMQ's queries name no schema, so each must run with its schema as the `search_path`.

import { DEFAULT_SCHEMA, type PgPool, PostgresConnection, PostgresQueueBackend, runMigrations } from "bullmq";
import pg from "pg";
import { DEAD_AFTER_MS, type Link } from "./link.ts";

/** How poolers refuse a connection that comes with `options`. */
const NO_OPTIONS = /startup parameter|command-line options/i;
/** The classes of SQLSTATE that pass: a lost connection, a clash of transactions, a shortage, a restart. */
const PASSING = /^(08|40|53|57)/;

export function postgresLink(url: string, onError: (error: unknown) => void): Link {
  const [direct, pooled] = [openPool(withSearchPath(url), onError), openPool(url, onError)];
  let behindPooler = false;
  const current = () => (behindPooler ? pooled : direct);
  const pool: PgPool = {
    query: (text, values = []) =>
      behindPooler ? queryInSchema(pooled, text, [...values]) : direct.query<never>(text, [...values]),
    connect: () => current().connect(),
    end: async () => void (await Promise.all([direct.end(), pooled.end()])),
    on: () => pool,
    removeAllListeners: () => pool,
  };
  const prepare = async () => {
    behindPooler = !(await keepsSearchPath(direct));
    const client = await current().connect();
    // Closing the connection frees the migration's lock, however far that got.
    await runMigrations(client).finally(() => client.release(true));
  };

  const connection = new PostgresConnection(pool);
  let prepared: Promise<unknown> | null = null;
  // BullMQ's own would remember a failed first contact for good.
  connection.waitUntilReady = async () => {
    prepared ??= prepare().catch((error) => {
      prepared = null;
      throw error;
    });
    await prepared;
  };
  return {
    backend: (name, options) => new PostgresQueueBackend(connection, name, { ...options, connection: pool }, false),
    ready: () => connection.waitUntilReady(),
    objection,
    close: pool.end,
  };
}

function openPool(url: string, onError: (error: unknown) => void): pg.Pool {
  const patience = { connectionTimeoutMillis: DEAD_AFTER_MS, query_timeout: DEAD_AFTER_MS };
  const pool = new pg.Pool({ connectionString: url, max: 2, application_name: "unwedge", ...patience });
  return pool.on("error", onError).on("connect", (client) => client.on("error", onError));
}

/** Ours goes after the URL's own options, since the last of a name holds. */
function withSearchPath(given: string): string {
  const url = new URL(given);
  url.searchParams.set("options", `${url.searchParams.get("options") ?? ""} -c search_path=${DEFAULT_SCHEMA}`.trim());
  return url.href;
}

/** A pooler such as PgBouncer either refuses a connection's options, or drops them. */
async function keepsSearchPath(pool: pg.Pool): Promise<boolean> {
  try {
    return (await pool.query("SHOW search_path")).rows[0]?.search_path === DEFAULT_SCHEMA;
  } catch (error) {
    if (error instanceof pg.DatabaseError && NO_OPTIONS.test(error.message)) return false;
    throw error;
  }
}

/** Behind a pooler each transaction may get another session, which other programs use too. */
async function queryInSchema(pool: pg.Pool, text: string, values: unknown[]) {
  const client = await pool.connect();
  try {
    await client.query(`BEGIN; SET LOCAL search_path TO ${DEFAULT_SCHEMA}`);
    const result = await client.query<never>(text, values);
    await client.query("COMMIT");
    client.release();
    return result;
  } catch (error) {
    client.release(true);
    throw error;
  }
}

function objection(error: unknown): string | null {
  if (!(error instanceof pg.DatabaseError)) return null;
  const { message, code = "" } = error;
  if (message.includes("statement pooling"))
    return "PgBouncer's statement pooling is not supported. Set its pool_mode to transaction or session";
  if (NO_OPTIONS.test(message))
    return `a pooler such as PgBouncer refuses the URL's options (${message}). Take them out of the URL`;
  return PASSING.test(code) && !/authentication failed|no such (database|user)/.test(message) ? null : message;
}
