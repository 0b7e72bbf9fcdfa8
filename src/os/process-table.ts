// What unwedge needs to know of the system's processes. Linux answers through /proc, and macOS through `ps`.

/** Every process of a run inherits this variable, set to the run's id. macOS hides it for Apple's own programs. */
export const MARKER = "UNWEDGE_RUN_ID";

const MARKED = new RegExp(`(?:^|[\\0 ])${MARKER}=([\\w-]+)`);

/** The run id in a process's environment, if it has one. */
export function markerIn(environment: string): string | null {
  return MARKED.exec(environment)?.[1] ?? null;
}

/** Pids are reused, so a process is identified by its pid and its start time together. */
export interface ProcessId {
  pid: number;
  start: string;
}

export interface ProcessInfo extends ProcessId {
  ppid: number;
  group: number;
  /** One letter, as `ps` shows it: R runs, S sleeps, D waits for a disk, T is stopped. */
  state: string;
  cpuMs: number;
  /** The CPU time of the children that it has waited for. macOS does not report it. */
  childrenCpuMs: number;
  rssBytes: number;
  /** A thread that still runs, if the main thread has ended. */
  thread?: number;
}

export interface ListedProcess extends ProcessInfo {
  marker: string | null;
}

/** Zombies are left out: they are dead, and only their parents can remove them. A failed lookup rejects. */
export interface ProcessTable {
  /** Whether a process's marker can be missing though it is in its environment. */
  hidesMarkers: boolean;
  /** Text that differs after each reboot. */
  boot(): Promise<string>;
  one(pid: number): Promise<ProcessInfo | null>;
  /** Every process that exists now. The details of each may be up to `maxAgeMs` old: a second, by default. */
  all(maxAgeMs?: number): Promise<ListedProcess[]>;
  /** Up-to-date details of a process from `all`. Null if it has gone. */
  current(info: ProcessInfo): ProcessInfo | null;
  commandOf(pid: number): Promise<string>;
  /** When it started, in epoch milliseconds. Where the system rounds that, the latest that it can have been. */
  startedAt(info: ProcessInfo): number;
  /** The bytes that it has read and written. Zero where the system does not say. */
  ioBytes(info: ProcessInfo): number;
  /** The memory that these processes use together, with shared pages counted once. */
  memoryOf(infos: ProcessInfo[]): Promise<number>;
  /** What idle processes are waiting for, such as "listening on port 3000". Null if nothing shows. */
  idleCause(infos: ProcessInfo[]): Promise<string | null>;
  /** The pids whose stdout or stderr is one of these files. It finds processes whose markers are hidden. */
  writersOf(paths: string[]): Promise<number[]>;
}
