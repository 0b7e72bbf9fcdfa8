import type { Cursor } from "../machines/worker/facts.ts";
import { readRange } from "../os/files.ts";
import type { RunFiles } from "../os/run-files.ts";

/** One line of a run's `timing` file: the run time of a read, and the offsets after it. */
export interface Mark extends Cursor {
  ms: number;
}

export function formatMark(ms: number, { stdout, stderr, transcript }: Cursor): string {
  return `${Math.round(ms)} ${stdout} ${stderr} ${transcript}\n`;
}

export async function readMarks(files: RunFiles, from = 0): Promise<Mark[]> {
  const size = files.size("timing");
  const text = size > from ? (await readRange(files.path("timing"), from, size)).toString("latin1") : "";
  return [...text.matchAll(/^(\d+) (\d+) (\d+) (\d+)\n/gm)].map((match) => {
    const [ms = 0, stdout = 0, stderr = 0, transcript = 0] = match.slice(1).map(Number);
    return { ms, stdout, stderr, transcript, timing: from + match.index + match[0].length };
  });
}
