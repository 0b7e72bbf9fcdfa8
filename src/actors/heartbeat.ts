import { mkdirSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { replaceFile, sizeOf } from "../os/files.ts";
import type { Heartbeat } from "../protocol/status.ts";

export function writeHeartbeat(path: string, beat: Heartbeat): void {
  const dir = dirname(path);
  const ignore = join(dir, ".gitignore");
  // An agent's `git clean` may remove the folder at any time. A folder of the user's own is never made to ignore itself.
  const ours = mkdirSync(dir, { recursive: true }) !== undefined || basename(dir) === ".selfbuild";
  if (ours && sizeOf(ignore) === 0) writeFileSync(ignore, "*\n");
  replaceFile(path, `${JSON.stringify(beat)}\n`, { mode: 0o644 });
}
