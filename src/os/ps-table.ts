// The process table of macOS, read through `ps`, `lsof` and `top`. The first two are used as Linux also takes them.

import { execFile } from "node:child_process";
import { basename } from "node:path";
import { promisify } from "node:util";
import { editorCause, listeningCause, STOPPED } from "./idle-cause.ts";
import { markerIn, type ProcessInfo, type ProcessTable } from "./process-table.ts";

const COLUMNS = ["pid", "ppid", "pgid", "stat", "time", "rss", "lstart"].flatMap((name) => ["-o", `${name}=`]);
const TIMEOUT_MS = 5000;

export const psTable: ProcessTable = {
  hidesMarkers: true,
  boot: async () => (await ps(["-o", "lstart=", "-p", "1"])).join(),
  one: async (pid) => (await ps([...COLUMNS, "-p", String(pid)])).flatMap(parseRow)[0] ?? null,
  async all() {
    const rows = await ps(["axeww", ...COLUMNS, "-o", "command="]);
    if (rows.length === 0) throw new Error("ps listed no process");
    return rows.flatMap((row) => parseRow(row).map((info) => ({ ...info, marker: markerIn(row) })));
  },
  current: (info) => info,
  commandOf: async (pid) => (await ps(["-ww", "-o", "command=", "-p", String(pid)])).join(" "),
  startedAt: ({ start }) => Date.parse(`${start} UTC`) + 999,
  ioBytes: () => 0,
  async memoryOf(infos) {
    // `mem` is the physical footprint, which leaves out shared code. A row reads "123  45M+".
    const rows = await linesOf("top", ["-l", "1", "-F", "-R", "-stats", "pid,mem"]);
    const pids = new Set(infos.map(({ pid }) => pid));
    return rows.reduce((sum, row) => {
      const [, pid, amount, unit = ""] = /^(\d+)\W*\s(\d+(?:\.\d+)?)([BKMGT])/.exec(row) ?? [];
      return pids.has(Number(pid)) ? sum + Number(amount) * 1024 ** "BKMGT".indexOf(unit) : sum;
    }, 0);
  },
  async idleCause(infos) {
    if (infos.some(({ state }) => state === "T")) return STOPPED;
    const pids = infos.map(({ pid }) => pid).join();
    const editor = editorCause((await ps(["-o", "comm=", "-p", pids])).map((path) => basename(path)));
    if (editor) return editor;
    const rows = await lsof(["-a", "-p", pids, "-iTCP", "-sTCP:LISTEN", "-Fn"]);
    return listeningCause(rows.flatMap((row) => Number(/^n.*:(\d+)$/.exec(row)?.[1]) || []));
  },
  async writersOf(paths) {
    const rows = await lsof(["-a", "-d", "1,2", "-Fp", "--", ...paths]);
    return rows.flatMap((row) => Number(/^p(\d+)$/.exec(row)?.[1]) || []);
  },
};

function parseRow(row: string): ProcessInfo[] {
  const [pid, ppid, group, state = "Z", time = "", rss, ...start] = row.split(/\s+/, 11);
  // A zombie that has threads (`l`) is a process whose main thread alone has ended.
  if ((state.startsWith("Z") && !state.includes("l")) || !Number(pid)) return [];
  const [seconds = 0, minutes = 0, hours = 0, days = 0] = time.split(/[-:]/).map(Number).reverse();
  const cpuMs = Math.round((((days * 24 + hours) * 60 + minutes) * 60 + seconds) * 1000);
  const ids = { pid: Number(pid), ppid: Number(ppid), group: Number(group), start: start.join(" ") };
  return [{ ...ids, state: state.charAt(0), cpuMs, childrenCpuMs: 0, rssBytes: Number(rss) * 1024 }];
}

function ps(args: string[]): Promise<string[]> {
  return linesOf("ps", args, ({ stderr }) => !stderr && args.includes("-p"));
}

function lsof(args: string[]): Promise<string[]> {
  return linesOf("lsof", ["-w", "-nP", ...args], () => true);
}

/** A program's output. `foundNothing` says whether an exit code of 1 only means that something was not there. */
async function linesOf(
  program: string,
  args: string[],
  foundNothing: (result: { stderr: string }) => boolean = () => false,
): Promise<string[]> {
  // macOS keeps lsof in /usr/sbin, which a service's PATH may lack.
  const env = { PATH: `${process.env.PATH ?? "/usr/bin:/bin"}:/usr/sbin`, LC_ALL: "C", TZ: "UTC" };
  const options = { env, timeout: TIMEOUT_MS, killSignal: "SIGKILL", maxBuffer: 2 ** 28 } as const;
  const { stdout }: { stdout: string } = await promisify(execFile)(program, args, options).catch((error) => {
    if (error.code === 1 && foundNothing(error)) return error;
    throw error;
  });
  return stdout.split("\n").flatMap((line) => line.trim() || []);
}
