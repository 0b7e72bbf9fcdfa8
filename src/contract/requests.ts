import { shellLine } from "../text/text.ts";
import type { RunRequest } from "./run.ts";

/**
 * How a person answers a request. It names the request, so that a late answer can never approve a later one.
 * @example "unwedge answer k3v9 --request 7 allow|deny|TEXT"
 */
export function answerCommand(runId: string, { id, kind }: RunRequest): string {
  const command = shellLine(["unwedge", "answer", runId, "--request", id]);
  return `${command} ${kind === "permission" ? "allow|deny|TEXT" : "TEXT|deny"}`;
}
