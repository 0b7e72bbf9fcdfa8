import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { editorCause, listeningCause, STOPPED } from "./idle-cause.ts";
import { procDir, readStart, unlessGone } from "./proc-files.ts";
import type { ProcessInfo } from "./process-table.ts";

/** Limits that keep the search short in a huge tree, or in a process with thousands of connections. */
const MOST_PROCESSES = 100;
const MOST_DESCRIPTORS = 256;
/** The code for LISTEN in /proc/net/tcp. */
const LISTEN = "0A";

interface Descriptor {
  dir: string;
  fd: string;
  /** What it refers to, such as `socket:[1234]`. */
  target: string;
}

/** What idle processes wait for, on Linux. The most telling cause comes first. */
export function procIdleCause(infos: ProcessInfo[]): string | null {
  if (infos.some(({ state }) => state === "T")) return STOPPED;
  const dirs = infos.slice(0, MOST_PROCESSES).map(procDir);
  const editor = editorCause(dirs.map((dir) => readStart(`${dir}/comm`).trim()));
  if (editor) return editor;
  if (dirs.some((dir) => /locks_lock|_setlk/.test(readStart(`${dir}/wchan`)))) return "waiting for a lock";
  const descriptors = dirs.flatMap(descriptorsOf);
  return listeningCause(listeningPorts(descriptors)) ?? (descriptors.some(watchesFiles) ? "watching files" : null);
}

function descriptorsOf(dir: string): Descriptor[] {
  const fds = (unlessGone(() => readdirSync(`${dir}/fd`)) ?? []).sort((a, b) => Number(a) - Number(b));
  return fds
    .slice(0, MOST_DESCRIPTORS)
    .map((fd) => ({ dir, fd, target: unlessGone(() => readlinkSync(`${dir}/fd/${fd}`)) ?? "" }));
}

function listeningPorts(descriptors: Descriptor[]): number[] {
  const sockets = descriptors.filter(({ target }) => target.startsWith("socket:"));
  const targets = new Set(sockets.map(({ target }) => target));
  // A sandboxed command has a network namespace of its own, and each namespace has its own tables.
  const dirs = [...new Set(sockets.map(({ dir }) => dir))];
  const namespaces = new Map(dirs.map((dir) => [unlessGone(() => readlinkSync(`${dir}/ns/net`)), dir]));
  return [...namespaces.values()]
    .flatMap((dir) => [`${dir}/net/tcp`, `${dir}/net/tcp6`])
    .flatMap((path) => unlessGone(() => readFileSync(path, "latin1"))?.split("\n") ?? [])
    .filter((row) => row.includes(` ${LISTEN} `))
    .flatMap((row) => {
      const [, local = "", , state, , , , , , inode] = row.trim().split(/\s+/);
      return state === LISTEN && targets.has(`socket:[${inode}]`) ? Number.parseInt(local.slice(-4), 16) : [];
    });
}

function watchesFiles({ dir, fd, target }: Descriptor): boolean {
  return target === "anon_inode:inotify" && readStart(`${dir}/fdinfo/${fd}`).includes("inotify wd:");
}
