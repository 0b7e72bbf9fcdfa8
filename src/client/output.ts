import type { Run, Stream } from "../contract/run.ts";
import { plainText } from "../text/text.ts";
import type { Client } from "./client.ts";
import { pause, RECONNECT_MS } from "./retry.ts";
import { textOf, Unreachable } from "./transport.ts";

const TAIL_BYTES = 4000;
const TAIL_LINES = { passed: 3, failed: 15 };

export interface FollowOptions {
  /** Go on until the run ends, across restarts of the daemon. */
  follow: boolean;
  /** Start this many bytes before the end. */
  tail?: number;
  signal?: AbortSignal;
}

/** The streams that make up a run's readable output. An agent that crashed, or never got going, says why on stderr. */
export function readableStreams({ log, outcome, reason, lastProgressAt }: Run): Stream[] {
  if (log === "raw") return ["stdout", "stderr"];
  const hasCrashed =
    reason === "exit" || reason === "incomplete" || (outcome && outcome !== "succeeded" && !lastProgressAt);
  return hasCrashed ? ["transcript", "stderr"] : ["transcript"];
}

/** Yields a stream's bytes. After a lost connection it goes on from where it was, so each byte comes once. */
export async function* outputOf(
  client: Client,
  runId: string,
  stream: Stream,
  { follow, tail, signal }: FollowOptions,
) {
  let offset: number | undefined;
  while (!signal?.aborted) {
    try {
      const answer = await client.output(runId, { stream, offset, tail, follow, signal });
      offset = Number(answer.header("x-offset"));
      for await (const chunk of answer.body) {
        offset += chunk.length;
        yield chunk;
      }
      return;
    } catch (error) {
      if (signal?.aborted) return;
      if (!follow || !(error instanceof Unreachable)) throw error;
      await pause(RECONNECT_MS, signal);
    }
  }
}

/** The last lines of a check's or a hook's streams. One that failed gets more. None if its files are not on this host. */
export async function endOfOutput(client: Client, run: Run): Promise<string[]> {
  const tails = readableStreams(run).map(async (stream) => {
    const text = await textOf(outputOf(client, run.id, stream, { follow: false, tail: TAIL_BYTES }));
    const lines = linesOf(text).filter((line) => line.trim());
    return lines.slice(-TAIL_LINES[run.outcome === "succeeded" ? "passed" : "failed"]);
  });
  return (await Promise.all(tails).catch(() => [])).flat();
}

/** A line that redraws itself with carriage returns is shown as it was last drawn. */
export function linesOf(text: string): string[] {
  const drawn = (line: string) => line.split("\r").map(plainText).findLast(Boolean) ?? "";
  return text
    .trimEnd()
    .split("\n")
    .map((line) => drawn(line).replaceAll("\t", "    "));
}
