import { readdirSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { until } from "../test/support/sandbox.js";
import { commandOf } from "./measure.mjs";

export const SLEEPER = "sleep 86399";

export const sleepers = (count) =>
  Array.from({ length: count }, () => ({ script: `echo up; : >$OUT/$$; exec ${SLEEPER}` }));

/** Resolves once the workers have all started, and the supervisor has had a moment to see so. */
export async function started(box, count) {
  await until(() => readdirSync(box.out).length >= count, "the workers to start", 120_000);
  await setTimeout(500);
}

/** The supervisor and all its helpers. */
export function overhead(box, pid) {
  return [...new Set([pid, ...box.processes()])].filter((process) => commandOf(process) !== SLEEPER);
}

/** Text deltas of claude's, 200 bytes to a line. A `lead` of other fields keeps them from the adapter's shortcut. */
export function agentLines(bytes, lead = {}) {
  const line = (n) => {
    const event = (text) => ({
      ...lead,
      type: "stream_event",
      event: { type: "content_block_delta", index: 0, delta: { type: "text_delta", text } },
      session_id: "9c585e6d-1244-4f66-b6ae-8d59c0619232",
    });
    return `${JSON.stringify(event(`word ${n} `.padEnd(199 - JSON.stringify(event("")).length, "lorem ipsum ")))}\n`;
  };
  return Array.from({ length: bytes / 200 }, (_, n) => line(n)).join("");
}
