// Parses a Markdown plan off this thread, and no more often than its structure changes.

import { once } from "node:events";
import { createRequire } from "node:module";
import { Worker } from "node:worker_threads";
import pLimit from "p-limit";
import { type Checklist, checklistOf, MARKS } from "./checklist.ts";
import type { Markdown } from "./markdown.ts";

/** The plan on disk, on the target and in a worktree may all differ. */
const CACHED = 3;
const cache: Checklist[] = [];
const oneAtATime = pLimit(1);

/** A text that differs from a recent one only in its ticks is not parsed again. */
export function readChecklist(source: string): Promise<Checklist> {
  return oneAtATime(async () => {
    const at = cache.findIndex((checklist) => differsOnlyInMarks(checklist, source));
    const checklist = (at >= 0 && cache.splice(at, 1)[0]) || checklistOf(source, await parseOnThread(source));
    cache.unshift(checklist);
    cache.splice(CACHED);
    return checklist;
  });
}

/** A long plan takes seconds to parse, and the watchdog on this thread must never be kept waiting. */
async function parseOnThread(source: string): Promise<Markdown> {
  const script = createRequire(import.meta.url).resolve("#markdown-worker");
  const [markdown] = await once(new Worker(script, { workerData: source, execArgv: [] }), "message");
  return markdown;
}

function differsOnlyInMarks({ source: old, boxes }: Checklist, source: string): boolean {
  if (old.length !== source.length) return false;
  let from = 0;
  for (const { marks } of boxes) {
    const at = marks[0].start;
    if (old[at] === source[at]) continue;
    if (!MARKS.includes(source.charAt(at)) || old.slice(from, at) !== source.slice(from, at)) return false;
    from = at + 1;
  }
  return old.slice(from) === source.slice(from);
}
