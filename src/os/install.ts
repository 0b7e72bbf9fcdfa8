import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { codeOf, messageOf } from "../contract/refusal.ts";

/** The folder of the built files. The build puts every chunk directly in it. */
export const DIST = dirname(fileURLToPath(import.meta.url));

/** The `unwedge` command. */
export const ENTRY = join(DIST, "unwedge.js");

/** Whether a part of the program that loads on first use is gone, since an upgrade has replaced this release's files. */
export function isReplacedByUpgrade(error: unknown): boolean {
  return codeOf(error) === "ERR_MODULE_NOT_FOUND" && messageOf(error).includes(DIST);
}
