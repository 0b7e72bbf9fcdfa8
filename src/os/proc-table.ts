// The process table of Linux, read from /proc.

import { readdirSync, readFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { uptime } from "node:os";
import { isGoneOrHidden, procDir, readStart, unlessGone } from "./proc-files.ts";
import { procIdleCause } from "./proc-idle-cause.ts";
import { type ListedProcess, markerIn, type ProcessInfo, type ProcessTable } from "./process-table.ts";

/** /proc counts time in hundredths of a second. */
const TICK_MS = 10;
const PAGE_BYTES = 4096;
/** A pid is never reused this soon, so for this long a pid that is still listed is the same process. */
const SAME_PROCESS_MS = 1000;

interface CacheEntry {
  info: ListedProcess;
  /** Undefined until the environment could be read. After that, it is not read again. */
  marker: string | null | undefined;
  readAt: number;
}

/** The last scan, by pid. */
let cache = new Map<string, CacheEntry>();
let bootId: string | undefined;

export const procTable: ProcessTable = {
  hidesMarkers: false,
  async boot() {
    bootId ??= readFileSync("/proc/sys/kernel/random/boot_id", "latin1").trim();
    return bootId;
  },
  one: async (pid) => readStat(pid),
  async all(maxAgeMs = SAME_PROCESS_MS) {
    const [earlier, now] = [cache, performance.now()];
    const pids = readdirSync("/proc").filter((name) => name < ":");
    cache = new Map();
    for (const pid of pids) {
      const last = earlier.get(pid);
      const entry = last?.marker !== undefined && isFresh(last, now, maxAgeMs) ? last : readEntry(pid, last, now);
      if (entry) cache.set(pid, entry);
    }
    return Array.from(cache.values(), ({ info }) => info);
  },
  current(info) {
    const now = readStat(info.pid);
    return now?.start === info.start ? now : null;
  },
  async commandOf(pid) {
    const read = (dir: string) => unlessGone(() => readFileSync(`${dir}/cmdline`, "utf8")) ?? "";
    const info = readStat(pid);
    return info ? read(procDir(info)).replaceAll("\0", " ").trim() : "";
  },
  startedAt: ({ start }) => Date.now() - uptime() * 1000 + (Number(start) + 1) * TICK_MS,
  ioBytes({ pid }) {
    const [, read = 0, written = 0] = /^rchar: (\d+)\nwchar: (\d+)/.exec(readStart(`/proc/${pid}/io`)) ?? [];
    return Number(read) + Number(written);
  },
  async memoryOf(infos) {
    let bytes = 0;
    for (const info of infos) bytes += await proportionalSize(info);
    return bytes;
  },
  idleCause: async (infos) => procIdleCause(infos),
  writersOf: async () => [],
};

/** Each pid's entry expires at its own point in the period, so that no single scan has to read them all again. */
function isFresh({ info, readAt }: CacheEntry, now: number, maxAgeMs: number): boolean {
  const period = (time: number) => Math.floor(time / maxAgeMs + info.pid * 0.061);
  return period(readAt) === period(now);
}

function readEntry(pid: string, last: CacheEntry | undefined, readAt: number): CacheEntry | null {
  const info = readStat(Number(pid));
  if (!info) return null;
  const marker =
    last?.info.start === info.start && last.marker !== undefined
      ? last.marker
      : (inheritedMarker(info) ?? readMarker(info));
  return { info: Object.assign(info, { marker: marker ?? null }), marker, readAt };
}

function readStat(pid: number): ProcessInfo | null {
  const fields = statFields(`/proc/${pid}`);
  const field = (index: number) => Number(fields[index]);
  // A process whose main thread has ended shows as a zombie, though its other threads still run.
  const live = isRunning(fields) ? { fields } : field(THREADS) > 1 ? livingThread(pid) : undefined;
  if (!live) return null;
  return {
    pid,
    ppid: field(PPID),
    group: field(GROUP),
    state: live.fields[STATE] ?? "",
    start: fields[START] ?? "",
    cpuMs: (field(CPU) + field(CPU + 1)) * TICK_MS,
    childrenCpuMs: (field(CHILDREN_CPU) + field(CHILDREN_CPU + 1)) * TICK_MS,
    rssBytes: Number(live.fields[RSS]) * PAGE_BYTES,
    thread: "thread" in live ? live.thread : undefined,
  };
}

/** Positions in a `stat` file, counted from after the program's name. CPU times are pairs: user, then system. */
const [STATE, PPID, GROUP, CPU, CHILDREN_CPU, THREADS, START, RSS] = [0, 1, 2, 11, 13, 17, 19, 21];

function statFields(dir: string): string[] {
  const text = readStart(`${dir}/stat`);
  // The name is in brackets, and may itself hold brackets and spaces.
  return text.slice(text.lastIndexOf(")") + 2).split(" ", RSS + 1);
}

function isRunning(fields: string[]): boolean {
  return !["", "Z", "X"].includes(fields[STATE] ?? "");
}

function livingThread(pid: number): { thread: number; fields: string[] } | undefined {
  return (unlessGone(() => readdirSync(`/proc/${pid}/task`)) ?? [])
    .map((thread) => ({ thread: Number(thread), fields: statFields(`/proc/${pid}/task/${thread}`) }))
    .find(({ fields }) => isRunning(fields));
}

/** Each run starts a group of its own, so a process that is in its parent's group is in its parent's run. */
function inheritedMarker({ ppid, group }: ProcessInfo): string | undefined {
  const parent = cache.get(String(ppid))?.info;
  return (parent?.group === group && parent.marker) || undefined;
}

/** Undefined if it is too early to say: in the middle of an exec, a process has no environment. */
function readMarker(info: ProcessInfo): string | null | undefined {
  const isKernelThread = info.group === 0;
  const environ = isKernelThread ? null : unlessGone(() => readFileSync(`${procDir(info)}/environ`, "latin1"));
  return environ === "" ? undefined : markerIn(environ ?? "");
}

/** A process's PSS: each page that it uses, divided among the processes that share it. Zero if it cannot be read. */
async function proportionalSize(info: ProcessInfo): Promise<number> {
  // The kernel walks every page to answer, so this is read off the main thread.
  const text = await readFile(`${procDir(info)}/smaps_rollup`, "latin1").catch((error) =>
    isGoneOrHidden(error) ? "" : Promise.reject(error),
  );
  return Number(/^Pss:\s+(\d+) kB/m.exec(text)?.[1] ?? 0) * 1024;
}
