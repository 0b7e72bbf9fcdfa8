// Measurements of a live run's processes, for the worker's `evidence` and `memory` regions.

import type { Subject } from "../machines/worker/effects.ts";
import type { Counters } from "../machines/worker/facts.ts";
import { processesOfCall } from "../os/call-processes.ts";
import { type ProcessInfo, processes } from "../os/processes.ts";
import type { Tree } from "../os/tree.ts";

/** The processes to judge: those of an agent's open call, or all of a plain command's. */
export async function processesOf(tree: Tree, { call }: Subject, table = processes): Promise<ProcessInfo[]> {
  const members = await tree.forMeasuring();
  return call ? processesOfCall(members, tree.commandAmong(members, call.agent), call.openedAt, table) : members;
}

/** Null if there is no process to measure, as when an agent serves a call by itself or through an MCP server. */
export async function readCounters(tree: Tree, subject: Subject, table = processes): Promise<Counters | null> {
  const infos = await processesOf(tree, subject, table);
  if (infos.length === 0) return null;
  return {
    cpuMs: total(infos, (info) => info.cpuMs + info.childrenCpuMs),
    ioBytes: total(infos, (info) => table.ioBytes(info)),
    pidsHash: total(infos, ({ pid }) => Math.imul(pid, pid ^ 0x9e3779b9)),
  };
}

export async function findIdleCause(tree: Tree, subject: Subject, table = processes): Promise<string | null> {
  const infos = await processesOf(tree, subject, table);
  return infos.length > 0 ? table.idleCause(infos) : null;
}

/** The bytes that the tree uses, if they are more than `limit`. Otherwise null. */
export async function memoryOver(tree: Tree, limit: number, table = processes): Promise<number | null> {
  const infos = await tree.forMeasuring();
  // RSS is cheap, but counts a shared page once for each process, so it can only show that a tree is within its limit.
  if (total(infos, (info) => info.rssBytes) <= limit) return null;
  const bytes = await table.memoryOf(infos);
  return bytes > limit ? bytes : null;
}

function total(infos: ProcessInfo[], value: (info: ProcessInfo) => number): number {
  return infos.reduce((sum, info) => sum + value(info), 0);
}
