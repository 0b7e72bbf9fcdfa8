import { setImmediate, setTimeout } from "node:timers/promises";
import type { ProcessId } from "./processes.ts";
import { idOf, type ProcessInfo, type ProcessTable, processes } from "./processes.ts";

type Signal = "SIGTERM" | "SIGKILL";

export interface Member extends ProcessInfo {
  /** The wrapper, its guard or the guard's timer: ours, and not the command's. */
  helper: boolean;
}

/**
 * The processes of one run, found by group, by descent and by the marker in their environment. Whatever has once been
 * found stays a member, so that a child cannot slip out by losing its parent.
 */
export class Tree {
  readonly #runId: string;
  readonly #table: ProcessTable;
  #known = new Map<number, string>();
  #helpers: { wrapper: number; guard: number } | null = null;
  /** A group's number is reused once the group is empty, so it counts only while members have been seen in it. */
  #group: number | null = null;
  #latest = { members: [] as Member[], at: -Infinity };
  /** Members that were signalled, other than helpers. */
  readonly signalled = new Set<number>();
  /** Whether `end` has seen the last of it. */
  gone = false;

  constructor(runId: string, table = processes) {
    this.#runId = runId;
    this.#table = table;
  }

  /** For processes that are known to be the run's. */
  include(...ids: ProcessId[]): void {
    for (const { pid, start } of ids) this.#known.set(pid, start);
  }

  /** `live` says that the wrapper has just been seen alive, so that the group which it leads is the run's. */
  setHelpers(wrapper: number, guard: number, live: boolean): void {
    this.#helpers = { wrapper, guard };
    if (live) this.#group = wrapper;
  }

  async members(): Promise<Member[]> {
    const { all, children, boot } = await scan(this.#table);
    const { wrapper, guard } = this.#helpers ?? {};
    const isKnown = (info: ProcessInfo) =>
      this.#known.has(info.pid) && this.#known.get(info.pid) === idOf(info, boot).start;
    const found = new Set<ProcessInfo>(all.filter((info) => info.marker === this.#runId || isKnown(info)));
    const leader = all.find((info) => info.pid === wrapper);
    if ([...found].some((info) => info.group === wrapper)) this.#group = wrapper ?? null;
    else if (leader) this.#group = null;
    for (const info of all) if (info.group === this.#group) found.add(info);
    // A daemon that was started from inside a run carries its marker, and so do its other children.
    for (const info of found) {
      if (info.pid === process.pid) found.delete(info);
      else for (const child of children.get(info.pid) ?? []) found.add(child);
    }
    const members = [...found].flatMap((info) => this.#table.current(info) ?? []);
    this.#known = new Map(members.map((info) => [info.pid, idOf(info, boot).start]));
    if (members.length === 0) this.#group = null;
    const isHelper = ({ pid, ppid }: ProcessInfo) => pid === wrapper || pid === guard || ppid === guard;
    this.#latest = { members: members.map((info) => ({ ...info, helper: isHelper(info) })), at: performance.now() };
    return this.#latest.members;
  }

  /**
   * Signals each member, and resolves once two scans running find none: one alone can miss a process that forks as it
   * exits. The wrapper is spared at first, since it has the exit status to record.
   */
  async end(signal: Signal, abort: AbortSignal, sparingHelpers = false): Promise<void> {
    const sent = new Set<number>();
    let emptyScans = 0;
    let helpersAlone = 0;
    // A wedged run's diagnosis has just scanned, and its signal need not wait for another turn of the event loop.
    let known = performance.now() - this.#latest.at < JUST_NOW_MS ? this.#latest.members : null;
    for (let pause = 2; emptyScans < 2; pause = Math.min(pause * 2, 100)) {
      abort.throwIfAborted();
      const members = known ?? (await this.members().catch(() => null));
      known = null;
      abort.throwIfAborted();
      const others = members?.filter((member) => !member.helper);
      helpersAlone = others?.length === 0 ? helpersAlone + 1 : 0;
      // What a process starts while it tidies up after SIGTERM is part of the tidying, and has until that one is gone.
      const tidying = signal === "SIGTERM" && others?.some(({ pid }) => sent.has(pid));
      for (const { pid, helper } of members ?? []) {
        if (helper && !sparingHelpers && helpersAlone > HELPERS_PATIENCE) send(pid, "SIGKILL");
        if (helper || tidying) continue;
        send(pid, signal);
        sent.add(pid);
        this.signalled.add(pid);
      }
      emptyScans = (sparingHelpers ? others : members)?.length === 0 ? emptyScans + 1 : 0;
      if (emptyScans === 0) await setTimeout(pause);
    }
    this.gone = true;
  }
}

/** Too short for a pid to be used again. */
const JUST_NOW_MS = 100;
/** Scans, with growing pauses between them, that the helpers get for leaving by themselves. */
const HELPERS_PATIENCE = 8;

export function send(pid: number, signal: Signal): void {
  try {
    process.kill(pid, signal);
  } catch {
    // It is gone, or not ours to signal. The next scan tells which.
  }
}

const upcoming = new Map<ProcessTable, ReturnType<typeof readTable>>();

/** All who ask in one turn of the event loop share a scan, and it begins after they asked. */
function scan(table: ProcessTable) {
  const next =
    upcoming.get(table) ??
    setImmediate().then(() => {
      upcoming.delete(table);
      return readTable(table);
    });
  upcoming.set(table, next);
  return next;
}

async function readTable(table: ProcessTable) {
  const [all, boot] = await Promise.all([table.all(), table.boot()]);
  const children = new Map<number, ProcessInfo[]>();
  for (const info of all) children.get(info.ppid)?.push(info) ?? children.set(info.ppid, [info]);
  return { all, children, boot };
}
