import type Sqlite from "libsql";
import { FORMAT_1 } from "./format-1.ts";
import { toFormat2 } from "./format-2.ts";
import { toFormat3 } from "./format-3.ts";

/**
 * Each entry takes the database from the format of its index to the next, and `PRAGMA user_version` holds the format.
 * A released entry never changes. The JSON in `facts` and `body` columns is part of the format too.
 */
export const MIGRATIONS: ((sqlite: Sqlite.Database) => unknown)[] = [
  (sqlite) => sqlite.exec(FORMAT_1),
  toFormat2,
  toFormat3,
];
