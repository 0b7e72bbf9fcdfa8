// The first step of a rescue: ending the processes of one tool call, and leaving its agent to go on.

import { setTimeout } from "node:timers/promises";
import type { Subject, ToolOrder, ToolProcesses } from "../machines/worker/effects.ts";
import { processesOfCall } from "../os/call-processes.ts";
import { idOf, type ProcessId, probe, processes } from "../os/processes.ts";
import type { Tree } from "../os/tree.ts";
import { processesOf } from "./measure.ts";

const POLL_MS = 50;
/** The command line of a process that waits on purpose, and will stop doing so by itself. */
const SLEEPS = /^(\S*\/)?(sleep [\d.]|gh run watch\b|kubectl wait\b)|\bStart-Sleep |\bsleep\(\d/;

export async function findTool(tree: Tree, subject: Subject): Promise<ToolProcesses> {
  const infos = await processesOf(tree, subject);
  const commands = await Promise.all(infos.map(({ pid }) => processes.commandOf(pid)));
  return { count: infos.length, sleeping: commands.some((command) => SLEEPS.test(command)) };
}

/**
 * Sends SIGTERM, and SIGKILL to whatever outlasts `graceMs`. The processes are chosen once, since the agent may start
 * its next call at once. `abort` is heeded only until the first signal, so that none is left half ended.
 */
export async function endTool(tree: Tree, { call, graceMs }: ToolOrder, abort: AbortSignal): Promise<void> {
  const members = (await tree.members()).filter(({ helper }) => !helper);
  const boot = await processes.boot();
  if (abort.aborted || !call) return;
  const agent = tree.commandAmong(members, call.agent);
  let left = processesOfCall(members, agent, call.openedAt, processes).map((info) => idOf(info, boot));
  tree.signal(
    left.map(({ pid }) => pid),
    "SIGTERM",
  );
  for (const began = performance.now(); left.length > 0 && performance.now() - began < graceMs; ) {
    await setTimeout(POLL_MS);
    left = await stillAlive(left);
  }
  if (left.length === 0) return;
  // What they have started meanwhile goes with them. A loop over a set also visits what is added on the way.
  const all = await tree.members();
  const doomed = new Set((await stillAlive(left)).map(({ pid }) => pid));
  for (const parent of doomed) for (const { pid, ppid } of all) if (ppid === parent) doomed.add(pid);
  tree.signal(doomed, "SIGKILL");
}

async function stillAlive(ids: ProcessId[]): Promise<ProcessId[]> {
  const states = await Promise.all(ids.map((id) => probe(id)));
  return ids.filter((_, at) => states[at] === "alive");
}
