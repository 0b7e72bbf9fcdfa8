// All that differs between Linux (/proc) and macOS (ps) is in this file.

import { execFile } from "node:child_process";
import { closeSync, existsSync, openSync, readdirSync, readFileSync, readSync } from "node:fs";
import { promisify } from "node:util";
import { codeOf } from "../contract/refusal.ts";

/** Every process of a run inherits this variable, set to the run's id. */
export const MARKER = "UNWEDGE_RUN_ID";

export interface ProcessInfo extends ProcessId {
  ppid: number;
  group: number;
  state: string;
  cpuMs: number;
  rssBytes: number;
}

type Listed = ProcessInfo & { marker: string | null };

/** Zombies are left out: they are dead, and only their parents can remove them. A failed look rejects. */
export interface ProcessTable {
  boot(): Promise<string>;
  one(pid: number): Promise<ProcessInfo | null>;
  /** It lists every process that is there now, but what it says of each may be a second old. */
  all(): Promise<Listed[]>;
  /** A listed process as it is now. */
  current(info: ProcessInfo): ProcessInfo | null;
  commandOf(pid: number): Promise<string>;
}

export type Liveness = "alive" | "gone" | "unknown";

interface Sighting {
  info: Listed;
  marker: string | null | undefined;
  at: number;
}

const MARKED = new RegExp(`(?:^|[\\0 ])${MARKER}=([\\w-]+)`);
const scratch = Buffer.alloc(1024);
/** A pid cannot come round again this soon, so for this long a pid that is still listed is the same process. */
const RECENT_MS = 1000;
/** The last scan. An environment is read once for each process, and `marker` is undefined until it could be. */
let seen = new Map<string, Sighting>();
let bootId: string | undefined;

export const procTable: ProcessTable = {
  boot: async () => {
    bootId ??= readFileSync("/proc/sys/kernel/random/boot_id", "latin1").trim();
    return bootId;
  },
  one: async (pid) => readStat(pid),
  async all() {
    const [earlier, now] = [seen, performance.now()];
    const names = readdirSync("/proc").filter((name) => name < ":");
    seen = new Map();
    for (const name of names) {
      const last = earlier.get(name);
      const entry = last?.marker !== undefined && isRecent(last, now) ? last : look(name, last, now);
      if (entry) seen.set(name, entry);
    }
    return Array.from(seen.values(), ({ info }) => info);
  },
  current(info) {
    const now = readStat(info.pid);
    return now?.start === info.start ? now : null;
  },
  commandOf: async (pid) =>
    (unlessGone(() => readFileSync(`/proc/${pid}/cmdline`, "utf8")) ?? "").replaceAll("\0", " ").trim(),
};

const COLUMNS = [
  "-o",
  "pid=",
  "-o",
  "ppid=",
  "-o",
  "pgid=",
  "-o",
  "stat=",
  "-o",
  "time=",
  "-o",
  "rss=",
  "-o",
  "lstart=",
];

/** Uses only what the `ps` of macOS and that of Linux both take. */
export const psTable: ProcessTable = {
  boot: async () => (await ps(["-o", "lstart=", "-p", "1"])).join(),
  one: async (pid) => (await ps([...COLUMNS, "-p", String(pid)])).flatMap(parseRow)[0] ?? null,
  async all() {
    const rows = await ps(["axeww", ...COLUMNS, "-o", "command="]);
    if (rows.length === 0) throw new Error("ps listed no process");
    return rows.flatMap((row) => parseRow(row).map((info) => ({ ...info, marker: MARKED.exec(row)?.[1] ?? null })));
  },
  current: (info) => info,
  commandOf: async (pid) => (await ps(["-ww", "-o", "command=", "-p", String(pid)])).join(" "),
};

export const processes: ProcessTable = existsSync("/proc/self/stat") ? procTable : psTable;

/** The process at `pid` now. Its start time includes the boot, so an id from before a reboot matches nothing. */
export async function identify(pid: number, table = processes): Promise<ProcessId | null> {
  const info = await table.one(pid);
  return info && idOf(info, await table.boot());
}

export function idOf({ pid, start }: ProcessInfo, boot: string): ProcessId {
  return { pid, start: `${start}@${boot}` };
}

export async function probe(id: ProcessId, table = processes): Promise<Liveness> {
  try {
    return (await identify(id.pid, table))?.start === id.start ? "alive" : "gone";
  } catch {
    return "unknown";
  }
}

/** Whether any process of ours, living or a zombie, has this pid. */
export function isTaken(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** Each pid's sighting lapses at its own point in the second, so that no one scan must look at them all again. */
function isRecent({ info, at }: Sighting, now: number): boolean {
  const period = (time: number) => Math.floor((time + info.pid * 61) / RECENT_MS);
  return period(at) === period(now);
}

function look(name: string, last: Sighting | undefined, at: number): Sighting | null {
  const info = readStat(Number(name));
  if (!info) return null;
  const marker =
    last?.info.start === info.start && last.marker !== undefined
      ? last.marker
      : (inheritedMarker(info) ?? readMarker(info));
  return { info: Object.assign(info, { marker: marker ?? null }), marker, at };
}

function readStat(pid: number): ProcessInfo | null {
  const text = unlessGone(() => {
    const fd = openSync(`/proc/${pid}/stat`, "r");
    try {
      return scratch.toString("latin1", 0, readSync(fd, scratch));
    } finally {
      closeSync(fd);
    }
  });
  // The name, in brackets, may hold anything.
  const fields = text?.slice(text.lastIndexOf(")") + 2).split(" ", 22) ?? [];
  const [state, ppid, group] = fields;
  if (!state || state === "Z" || state === "X") return null;
  const cpuMs = (Number(fields[11]) + Number(fields[12])) * 10;
  const rssBytes = Number(fields[21]) * 4096;
  return { pid, ppid: Number(ppid), group: Number(group), state, start: fields[19] ?? "", cpuMs, rssBytes };
}

/** Each run starts a group of its own, so a process that is in its parent's group is in its parent's run. */
function inheritedMarker({ ppid, group }: ProcessInfo): string | undefined {
  const parent = seen.get(String(ppid))?.info;
  return (parent?.group === group && parent.marker) || undefined;
}

/** Undefined if it is too early to say: in the middle of an exec, a process has no environment. */
function readMarker({ pid, group }: ProcessInfo): string | null | undefined {
  const isKernelThread = group === 0;
  const environ = isKernelThread ? null : unlessGone(() => readFileSync(`/proc/${pid}/environ`, "latin1"));
  return environ === "" ? undefined : (MARKED.exec(environ ?? "")?.[1] ?? null);
}

function unlessGone<T>(read: () => T): T | null {
  try {
    return read();
  } catch (error) {
    if (["ENOENT", "ESRCH", "EACCES", "EPERM"].includes(codeOf(error) ?? "")) return null;
    throw error;
  }
}

async function ps(args: string[]): Promise<string[]> {
  const env = { PATH: process.env.PATH, LC_ALL: "C", TZ: "UTC" };
  const options = { env, timeout: 5000, killSignal: "SIGKILL", maxBuffer: 2 ** 28 } as const;
  const { stdout } = await promisify(execFile)("ps", args, options).catch((error) => {
    const noSuchPid = error.code === 1 && !error.stderr && args.includes("-p");
    if (noSuchPid) return { stdout: "" };
    throw error;
  });
  return stdout.split("\n").flatMap((line) => line.trim() || []);
}

function parseRow(row: string): ProcessInfo[] {
  const [pid, ppid, group, state = "Z", time = "", rss, ...start] = row.split(/\s+/, 11);
  if (state.startsWith("Z") || !Number(pid)) return [];
  const [seconds = 0, minutes = 0, hours = 0, days = 0] = time.split(/[-:]/).map(Number).reverse();
  const usage = { cpuMs: (((days * 24 + hours) * 60 + minutes) * 60 + seconds) * 1000, rssBytes: Number(rss) * 1024 };
  const ids = { pid: Number(pid), ppid: Number(ppid), group: Number(group) };
  return [{ ...ids, state: state.charAt(0), start: start.join(" "), ...usage }];
}

/** Pids recur, so a process is a pid and its start time, within one boot. */
export interface ProcessId {
  pid: number;
  start: string;
}
