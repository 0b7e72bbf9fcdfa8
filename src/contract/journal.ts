import type { Entry, Row } from "./row.ts";

export interface RowQuery {
  after?: number;
  limit?: number;
  /** Take the newest `limit` rows, rather than the oldest. */
  last?: boolean;
  runId?: string;
  taskId?: string;
  event?: string | string[];
}

/** The append-only log of what has happened. A row can be read, and reaches subscribers, once it is on disk. */
export interface Journal {
  append(entry: Entry): void;
  read(query: RowQuery): Row[];
  lastSeq(): number;
  /** `json` is the row, serialised once for all subscribers. */
  subscribe(listener: (row: Row, json: string) => void): () => void;
}
