// Turns a sandbox's layout into bubblewrap's mounts.

import { existsSync, lstatSync, readlinkSync, statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { isWithin, realPath } from "../git/paths.ts";
import type { Layout } from "./layout.ts";

const TEMP = "/tmp";
/** An entry of /tmp, within any text. */
const TEMP_ENTRY = /(?<![\w.])\/tmp\/[^/\s:;,'"`)<>|&]+/g;

/** Of two for the same path, the later in this list holds. */
const KINDS = ["private", "readable", "writable", "guarded", "hidden"] as const;

interface Mount {
  path: string;
  kind: (typeof KINDS)[number];
}

export function mountArgs(layout: Layout): string[] {
  const mounts = mountsOf(layout);
  const emptied = mounts.filter(({ kind, path }) => kind === "hidden" && isFolder(path));
  return [
    ...["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"],
    ...mounts.flatMap(argsOf),
    // Last, since bubblewrap has to make a place in them for each mount below.
    ...emptied.flatMap(({ path }) => ["--remount-ro", path]),
  ];
}

export function isWritable(path: string, layout: Layout): boolean {
  const mounts = mountsOf(layout);
  return [path, realPath(path)].some((name) => kindAt(name, mounts) === "writable");
}

/** Folders come before what is in them, so that the mount nearest to a path decides. */
function mountsOf({ writable, readable, guarded, hidden, named }: Layout): Mount[] {
  const of = (kind: Mount["kind"], paths: string[]) =>
    [...new Set(paths.filter((path) => existsSync(path)).map(realPath))].map((path) => ({ path, kind }));
  const entries = tempEntries([...named, ...readable, ...writable]);
  const open = inOrder([
    ...of("private", [TEMP]),
    ...entries.map((path): Mount => ({ path, kind: "readable" })),
    ...of("readable", readable),
    ...of("writable", writable),
  ]);
  const seen = inOrder([...open, ...of("hidden", hidden).filter(({ path }) => kindAt(path, open) !== "private")]);
  // A guard that is a link to somewhere else must not bring that place into view.
  return inOrder([...seen, ...of("guarded", guarded).filter(({ path }) => kindAt(path, seen) === "writable")]);
}

function inOrder(mounts: Mount[]): Mount[] {
  const sorted = mounts.toSorted((a, b) => a.path.length - b.path.length || rankOf(a) - rankOf(b));
  return sorted.filter((mount) => sorted.findLast(({ path }) => path === mount.path) === mount);
}

function rankOf({ kind }: Mount): number {
  return KINDS.indexOf(kind);
}

function kindAt(path: string, mounts: Mount[]): Mount["kind"] {
  return mounts.findLast((mount) => mount.path === "/" || isWithin(path, mount.path))?.kind ?? "readable";
}

/** The entries of the host's /tmp that these words name or lead to. A project, a home or a program may be in one. */
function tempEntries(words: string[]): string[] {
  const paths = words.filter((word) => word.startsWith("/") && existsSync(word));
  const whole = paths.flatMap(hopsOf).flatMap((path) => /^\/tmp\/[^/]+/.exec(path) ?? []);
  const entries = new Set([...whole, ...words.flatMap((word) => word.match(TEMP_ENTRY) ?? [])]);
  return [...entries].filter((entry) => !/\/\.\.?$/.test(entry) && existsSync(entry));
}

/** A path that exists, and each that its links lead to. */
function hopsOf(path: string): string[] {
  if (!lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink()) return [path, realPath(path)];
  return [path, ...hopsOf(resolve(realPath(dirname(path)), readlinkSync(path)))];
}

function argsOf({ path, kind }: Mount): string[] {
  if (kind === "private") return ["--tmpfs", path];
  if (kind === "hidden") return isFolder(path) ? ["--tmpfs", path] : ["--ro-bind", "/dev/null", path];
  if (kind === "writable") return [isWithin(path, "/dev") ? "--dev-bind" : "--bind", path, path];
  // Mounted, a link would be a second view of its target, in which nothing is hidden.
  return lstatSync(path).isSymbolicLink() ? ["--symlink", readlinkSync(path), path] : ["--ro-bind", path, path];
}

function isFolder(path: string): boolean {
  return statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;
}
