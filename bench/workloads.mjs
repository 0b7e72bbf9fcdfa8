import { readdirSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { until } from "../test/support/sandbox.js";

/** Workers that print a line, leave a file in $OUT to show that they have started, and sleep. */
export const sleepers = (count) =>
  Array.from({ length: count }, () => ({ script: "echo up; : >$OUT/$$; exec sleep 86399" }));

/** Resolves once the workers have all started, and the supervisor has had a moment to see so. */
export async function started(box, count) {
  await until(() => readdirSync(box.out).length >= count, "the workers to start", 120_000);
  await setTimeout(500);
}

/** `bytes` of claude's text deltas, 200 bytes to a line. */
export function agentLines(bytes) {
  const line = (n) => {
    const event = (text) => ({
      type: "stream_event",
      event: { type: "content_block_delta", index: 0, delta: { type: "text_delta", text } },
      session_id: "9c585e6d-1244-4f66-b6ae-8d59c0619232",
    });
    return `${JSON.stringify(event(`word ${n} `.padEnd(199 - JSON.stringify(event("")).length, "lorem ipsum ")))}\n`;
  };
  return Array.from({ length: bytes / 200 }, (_, n) => line(n)).join("");
}
