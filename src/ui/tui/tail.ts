import type { Client } from "../../client/client.ts";
import { linesOf, outputOf, readableStreams } from "../../client/output.ts";
import { pause } from "../../client/retry.ts";
import { messageOf } from "../../contract/refusal.ts";
import type { Run, Stream } from "../../contract/run.ts";

const KEPT = 32_000;
const FLOOD_BYTES = 500_000;
const FRAME_MS = 100;

/** Shows the end of a run's readable output as plain lines, and again as it grows, until `signal` aborts. */
export function followTail(client: Client, run: Run, show: (lines: string[]) => void, signal: AbortSignal): void {
  let text = "";
  let due = false;
  const append = (more: string) => {
    text = (text + more).slice(-KEPT);
    if (due) return;
    due = true;
    setTimeout(() => {
      due = false;
      if (!signal.aborted) show(linesOf(text));
    }, FRAME_MS);
  };
  /** Resolves to true if it stopped because of a flood of output, so that the caller can skip to the end. */
  const read = async (stream: Stream) => {
    const decoder = new TextDecoder();
    let bytes = 0;
    for await (const chunk of outputOf(client, run.id, stream, { follow: true, tail: KEPT, signal })) {
      append(decoder.decode(chunk, { stream: true }));
      bytes += chunk.length;
      if (bytes > FLOOD_BYTES) return true;
    }
    return false;
  };
  const follow = async (stream: Stream) => {
    while (await read(stream)) await pause(FRAME_MS * 3);
  };
  for (const stream of readableStreams(run)) follow(stream).catch((error) => append(`\n${messageOf(error)}\n`));
}
