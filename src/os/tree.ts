import { setTimeout } from "node:timers/promises";
import { identify, idOf, type ProcessId, type ProcessInfo, type ProcessTable, processes } from "./processes.ts";
import { type Scan, scan } from "./scans.ts";

type Signal = "SIGTERM" | "SIGKILL";

/** A scan this recent is as good as a new one: no pid is reused so soon. */
const JUST_NOW_MS = 100;
/** How long after a scan the groups that its members led still count as the run's. */
const GROUP_MEMORY_MS = 15_000;
/** How many scans the helpers get for exiting by themselves, once the command's processes are gone. */
const SCANS_BEFORE_HELPERS = 8;

interface Member extends ProcessInfo {
  /** The wrapper, bubblewrap, or the guard, feeder and copiers with their children: ours, and not the command's. */
  helper: boolean;
}

/** Bubblewrap's two processes. `outer` stands in for the command, and `init` is the command's parent in the sandbox. */
export interface SandboxPids {
  outer: number;
  init: number;
}

/** Reads the pids of helpers that announce themselves in the run's files. Each is null until they have. */
interface Announced {
  copiers(): number[] | null;
  sandbox(): SandboxPids | null;
}

const NONE_ANNOUNCED: Announced = { copiers: () => null, sandbox: () => null };

/**
 * The processes of one run, found by group, by descent and by the marker in their environment. Whatever has once been
 * found stays a member, so that a child cannot slip out by losing its parent.
 */
export class Tree {
  readonly #runId: string;
  readonly #table: ProcessTable;
  readonly #outputFiles: string[];
  readonly #announced: Announced;
  #copiers: number[] | null = null;
  #sandbox: SandboxPids | null = null;
  /** The start time of each member found so far, by pid. */
  #known = new Map<number, string>();
  #helpers: { wrapper: number; guard: number; feeder?: number } | null = null;
  /** The wrapper's group. Its number can be reused once it is empty, so it is dropped when no member is left. */
  #group: number | null = null;
  #latest = { members: [] as Member[], groups: new Set<number>(), at: -Infinity };
  /** Members that were signalled, other than helpers. */
  readonly signalled = new Set<number>();
  /** Whether `end` has confirmed that no member is left. */
  gone = false;

  /** Where markers can be hidden, a process that writes to one of the run's `outputFiles` is a member too. */
  constructor(runId: string, table = processes, outputFiles: string[] = [], announced = NONE_ANNOUNCED) {
    this.#runId = runId;
    this.#table = table;
    this.#outputFiles = outputFiles;
    this.#announced = announced;
  }

  /** Adds processes that are known to be the run's. */
  include(...ids: ProcessId[]): void {
    for (const { pid, start } of ids) this.#known.set(pid, start);
  }

  /** Adds the group of a child that has just been started, and whose number is therefore not yet reused. */
  includeGroup(group: number): void {
    this.#group = group;
  }

  /**
   * `alive` says that the wrapper has just been seen alive, so that the group which it leads is the run's. Only a live
   * session has a `feeder`.
   */
  setHelpers(wrapper: number, guard: number, alive: boolean, feeder?: number): void {
    this.#helpers = { wrapper, guard, feeder };
    this.#copiers ??= this.#announced.copiers();
    if (alive) this.#group = wrapper;
  }

  /** Scans for the run's processes, and remembers them. */
  async members(kind: "urgent" | "patient" = "urgent"): Promise<Member[]> {
    const table = await scan(this.#table, kind);
    const { members, group, groups } = this.#select(table);
    this.#known = new Map(members.map((info) => [info.pid, idOf(info, table.boot).start]));
    this.#group = members.length > 0 ? group : null;
    this.#latest = { members, groups, at: performance.now() };
    return members;
  }

  /** The command's processes, from a cheaper scan that is good enough to measure by, but never to signal by. */
  async forMeasuring(): Promise<Member[]> {
    return this.#select(await scan(this.#table, "measuring"), false).members;
  }

  /** The process that was `started`, or in a sandbox the real command among `members`: its init's oldest child. */
  commandAmong(members: Member[], started: { pid: number; group: number }): { pid: number; group: number } {
    const children = members.filter(({ ppid }) => ppid === this.#sandbox?.init);
    return children.sort((a, b) => Number(a.start) - Number(b.start) || a.pid - b.pid)[0] ?? started;
  }

  /** Signals some of the members. The latest scan is then out of date, so `end` will not start from it. */
  signal(pids: Iterable<number>, signal: Signal): void {
    for (const pid of pids) send(pid, signal);
    this.#latest.at -= JUST_NOW_MS;
  }

  /** Adds the processes that write to the run's output files, and says whether there were any. */
  async includeWriters(): Promise<boolean> {
    if (this.#outputFiles.length === 0) return false;
    const pids = await this.#table.writersOf(this.#outputFiles);
    const ids = (await Promise.all(pids.map((pid) => identify(pid, this.#table)))).filter((id) => id !== null);
    this.include(...ids);
    return ids.length > 0;
  }

  /**
   * Signals each member, and resolves once two scans in a row find none: one alone can miss a process that forks as it
   * exits. The wrapper is spared at first, since it has the exit status to record.
   */
  async end(signal: Signal, abort: AbortSignal, sparingHelpers = false): Promise<void> {
    do await this.#signalUntilGone(signal, abort, sparingHelpers);
    while (await this.includeWriters().catch(() => false));
    this.gone = true;
  }

  async #signalUntilGone(signal: Signal, abort: AbortSignal, sparingHelpers: boolean): Promise<void> {
    const sent = new Set<number>();
    let emptyScans = 0;
    let helpersAlone = 0;
    // A wedged run's diagnosis has just scanned, so its first signal need not wait for another scan.
    let known = performance.now() - this.#latest.at < JUST_NOW_MS ? this.#latest.members : null;
    let kind: "urgent" | "patient" = "urgent";
    for (let pause = 2; emptyScans < 2; pause = Math.min(pause * 2, 100)) {
      abort.throwIfAborted();
      const members = known ?? (await this.members(kind).catch(() => null));
      known = null;
      kind = "patient";
      abort.throwIfAborted();
      const others = members?.filter((member) => !member.helper);
      // A helper that is busy, or waits for the disk, may be a copier with the last of the output in hand.
      const helpersIdle = others?.length === 0 && !members?.some(({ state }) => state === "R" || state === "D");
      helpersAlone = others?.length === 0 ? helpersAlone + 1 : 0;
      const dismissing = !sparingHelpers && helpersIdle && helpersAlone > SCANS_BEFORE_HELPERS;
      // A process that cleans up after SIGTERM may start others to do so. They are left alone until it has gone.
      const cleaningUp = signal === "SIGTERM" && others?.some(({ pid }) => sent.has(pid));
      for (const { pid, helper } of members ?? []) {
        // The kernel kills a whole sandbox with its init, however fast its processes fork.
        if ((helper && dismissing) || (signal === "SIGKILL" && pid === this.#sandbox?.init)) send(pid, "SIGKILL");
        if (helper || cleaningUp) continue;
        send(pid, signal);
        sent.add(pid);
        this.signalled.add(pid);
      }
      emptyScans = (sparingHelpers ? others : members)?.length === 0 ? emptyScans + 1 : 0;
      if (emptyScans === 0) await setTimeout(pause);
    }
  }

  /** Picks the run's processes out of a scan. It also returns the wrapper's group, and the other groups of the run. */
  #select({ all, children, boot }: Scan, withHelpers = true) {
    const { wrapper, guard, feeder } = this.#helpers ?? {};
    const isKnown = (info: ProcessInfo) =>
      this.#known.has(info.pid) && this.#known.get(info.pid) === idOf(info, boot).start;
    const found = new Set<ProcessInfo>(all.filter((info) => info.marker === this.#runId || isKnown(info)));
    const groups = new Set(performance.now() - this.#latest.at < GROUP_MEMORY_MS ? this.#latest.groups : []);
    let group = this.#group;
    // If a stranger has a group's number as its pid, the group has emptied and the number has been reused.
    for (const info of all) {
      if (info.pid === wrapper) group = null;
      if (groups.has(info.pid) && !found.has(info)) groups.delete(info.pid);
    }
    if ([...found].some((info) => info.group === wrapper)) group = wrapper ?? null;
    for (const info of all) if (info.group === group || groups.has(info.group)) found.add(info);
    // A daemon that was started from inside a run carries its marker, and so do its other children.
    for (const info of found) {
      if (info.pid === process.pid) found.delete(info);
      else for (const child of children.get(info.pid) ?? []) found.add(child);
    }
    const parents = [guard, feeder, ...((this.#helpers ? this.#copiers : this.#announced.copiers()) ?? [])];
    this.#sandbox ??= this.#announced.sandbox();
    const alone = [wrapper, this.#sandbox?.outer, this.#sandbox?.init];
    const isHelper = ({ pid, ppid }: ProcessInfo) =>
      alone.includes(pid) || parents.includes(pid) || parents.includes(ppid);
    const members = [...found]
      .filter((info) => withHelpers || !isHelper(info))
      .flatMap((info) => this.#table.current(info) ?? [])
      .map((info): Member => ({ ...info, helper: isHelper(info) }));
    const inOwnGroups = members.filter((info) => info.group === info.pid || groups.has(info.group));
    return { members, group, groups: new Set(inOwnGroups.map((info) => info.group)) };
  }
}

export function send(pid: number, signal: Signal): void {
  try {
    process.kill(pid, signal);
  } catch {
    // It is gone, or not ours to signal. The next scan tells which.
  }
}
