// Reading the whole process table takes milliseconds of the main thread, so callers share each scan.

import { setImmediate, setTimeout } from "node:timers/promises";
import type { ProcessTable } from "./processes.ts";

/**
 * - `urgent`: a signal waits for it.
 * - `patient`: it only shows what is left after a signal.
 * - `measuring`: as `patient`, and the details of processes that were seen before may be old.
 */
type ScanKind = "urgent" | "patient" | "measuring";
export type Scan = Awaited<ReturnType<typeof readTable>>;

const MEASURING_MAX_AGE_MS = 300_000;
/** While scans take more than this share of the last second, those that can wait do, so that more callers share each. */
const MOST_SHARE = 0.1;
const LONGEST_WAIT_MS = 150;

const nextScans = new Map<ProcessTable, Map<ScanKind, Promise<Scan>>>();
/** When the scans so far will have taken no more than their share. */
let withinShareAt = -Infinity;

/** Resolves to a scan that began after the call. */
export function scan(table: ProcessTable, kind: ScanKind): Promise<Scan> {
  const waiting = nextScans.get(table) ?? new Map<ScanKind, Promise<Scan>>();
  const next =
    waiting.get(kind) ??
    turnOf(kind).then(() => {
      waiting.delete(kind);
      return readTable(table, kind === "measuring" ? MEASURING_MAX_AGE_MS : undefined);
    });
  nextScans.set(table, waiting.set(kind, next));
  return next;
}

function turnOf(kind: ScanKind): Promise<void> {
  const waitMs = kind === "urgent" ? 0 : Math.min(withinShareAt - performance.now(), LONGEST_WAIT_MS);
  return waitMs > 0 ? setTimeout(waitMs) : setImmediate();
}

async function readTable(table: ProcessTable, maxAgeMs?: number) {
  const began = performance.now();
  const listing = table.all(maxAgeMs);
  const owed = Math.max(withinShareAt, began - 1000) + (performance.now() - began) / MOST_SHARE;
  withinShareAt = Math.min(owed, began + 1000);
  const [all, boot] = await Promise.all([listing, table.boot()]);
  const children = new Map<number, typeof all>();
  for (const info of all) children.get(info.ppid)?.push(info) ?? children.set(info.ppid, [info]);
  return { all, children, boot };
}
