import type { Client } from "../../client/client.ts";
import type { Stream } from "../../contract/run.ts";

export interface Excerpt {
  stream: Stream;
  text: string;
  /** How many bytes come before it. */
  skipped: number;
}

const WINDOW_BYTES = 64 * 1024;

/**
 * Fetches the last 64 KiB of a stream, or those before byte `end`. The page calls this repeatedly and does not follow
 * the stream: that bounds the work in a flood, and holds none of the six connections that a browser allows a site.
 */
export async function excerptOf(client: Client, runId: string, stream: Stream, end?: number): Promise<Excerpt> {
  const enough = new AbortController();
  const range = end === undefined ? { tail: WINDOW_BYTES } : { offset: Math.max(0, end - WINDOW_BYTES) };
  const answer = await client.output(runId, { stream, ...range, signal: enough.signal });
  const skipped = Number(answer.header("x-offset"));
  const decoder = new TextDecoder();
  let wanted = end === undefined ? WINDOW_BYTES : end - skipped;
  let text = "";
  for await (const chunk of answer.body) {
    text += decoder.decode(chunk.subarray(0, wanted), { stream: true });
    wanted -= chunk.length;
    if (wanted < 0) break;
  }
  enough.abort();
  // The window may open in the middle of a character or a colour code.
  const lineStart = skipped > 0 ? text.slice(0, 1000).indexOf("\n") + 1 : 0;
  return { stream, text: text.slice(lineStart), skipped };
}
