import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import type { Client } from "../../client/client.ts";
import { type FollowOptions, outputOf, readableStreams } from "../../client/output.ts";
import type { Run, Stream } from "../../contract/run.ts";
import { plainText } from "../../text/text.ts";
import type { LiveLine } from "./live-line.ts";

interface ShowOptions extends FollowOptions {
  /** `bytes`: the readable streams, untouched unless they go to a terminal. `raw`: stdout and stderr, untouched. */
  as: "text" | "bytes" | "raw";
  /** Put before each line of text, where several runs share the terminal. */
  label?: string;
}

/** Copies a run's output to ours, its stderr to our stderr. */
export async function showOutput(client: Client, run: Run, line: LiveLine, options: ShowOptions): Promise<void> {
  const copy = async (stream: Stream) => {
    const target = stream === "stderr" ? process.stderr : process.stdout;
    const untouched = options.as === "raw" || (options.as === "bytes" && !target.isTTY);
    if (options.label) {
      for await (const text of createInterface({
        input: Readable.from(outputOf(client, run.id, stream, options)),
        crlfDelay: Infinity,
      }))
        await line.write(target, `${plainText(`${options.label} | ${text}`)}\n`);
      return;
    }
    const decoder = new TextDecoder();
    for await (const chunk of outputOf(client, run.id, stream, options)) {
      await line.write(target, untouched ? chunk : sanitize(decoder.decode(chunk, { stream: true }), target.isTTY));
    }
    await line.write(target, decoder.decode());
  };
  const streams: Stream[] = options.as === "raw" ? ["stdout", "stderr"] : readableStreams(run);
  if (options.follow) await Promise.all(streams.map(copy));
  else for (const stream of streams) await copy(stream);
}

/** Removes control codes. On a terminal, carriage returns are kept, so that progress bars still work. */
function sanitize(text: string, isTerminal: boolean): string {
  return isTerminal ? text.split("\r").map(plainText).join("\r") : plainText(text.replace(/\r(?=[^\n])/g, "\n"));
}
