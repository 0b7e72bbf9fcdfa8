import type { Run, Stream } from "../contract/run.ts";
import { type Client, Unreachable } from "./client.ts";

export interface FollowOptions {
  /** Go on until the run ends, across restarts of the daemon. */
  follow: boolean;
  /** Start this many bytes before the end. */
  tail?: number;
  signal?: AbortSignal;
}

/** The streams that make up a run's readable output. */
export function readableStreams(run: Run): Stream[] {
  return run.log === "transcript" ? ["transcript"] : ["stdout", "stderr"];
}

/** A stream's bytes, each exactly once. */
export async function* outputOf(
  client: Client,
  runId: string,
  stream: Stream,
  { follow, tail, signal }: FollowOptions,
) {
  let offset: number | undefined;
  while (!signal?.aborted) {
    try {
      const answer = await client.output(runId, { stream, offset, tail, follow }, signal);
      offset = Number(answer.header("x-offset"));
      for await (const chunk of answer.body) {
        offset += chunk.length;
        yield chunk;
      }
      return;
    } catch (error) {
      if (signal?.aborted) return;
      if (!follow || !(error instanceof Unreachable)) throw error;
      await pause(RECONNECT_MS);
    }
  }
}

/** Calls until a daemon answers. */
export async function persistently<T>(call: () => Promise<T>): Promise<T> {
  for (;;) {
    try {
      return await call();
    } catch (error) {
      if (!(error instanceof Unreachable)) throw error;
      await pause(RECONNECT_MS);
    }
  }
}

export const RECONNECT_MS = 200;

export function pause(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}
