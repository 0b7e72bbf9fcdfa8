// A run's output, as it may leave its files.

import { open } from "node:fs/promises";
import { StringDecoder } from "node:string_decoder";
import { LineSplitter } from "../agents/lines.ts";
import { needsLines } from "../agents/parser.ts";
import type { RecordedLine } from "../contract/recording.ts";
import type { Stream } from "../contract/run.ts";
import type { RunFacts } from "../machines/worker/facts.ts";
import { readRange } from "../os/files.ts";
import type { RunFiles } from "../os/run-files.ts";
import type { Secrets } from "../secrets/secrets.ts";
import { readMarks } from "./timing.ts";

const CHUNK_BYTES = 256 * 1024;
const SCRUB_BYTES = 1024 * 1024;

/**
 * The next bytes from `offset`, or none. While the run lives, `secrets` are masked here, and bytes that could be the
 * start of one are kept back. Once it has ended its files are clean.
 */
export async function readOutput(
  files: RunFiles,
  stream: Stream,
  offset: number,
  secrets: Secrets | null,
): Promise<Buffer> {
  const size = files.size(stream);
  if (size <= offset) return Buffer.alloc(0);
  const reach = secrets?.reach ?? 0;
  const from = Math.max(0, offset - reach);
  const bytes = await readRange(files.path(stream), from, Math.min(size, offset + CHUNK_BYTES + reach));
  secrets?.maskOutput(bytes);
  const tail = bytes.subarray(Math.max(0, bytes.length - reach)).toString();
  const unsure = Buffer.byteLength(tail.slice(tail.length - (secrets?.unsure(tail) ?? 0)));
  return bytes.subarray(offset - from, Math.min(offset - from + CHUNK_BYTES, bytes.length - unsure));
}

/** Overwrites secrets in an ended run's files, so that the environment need not be kept to mask them later. */
export async function scrub(files: RunFiles, secrets: Secrets): Promise<void> {
  if (secrets.reach === 0) return;
  for (const pipe of ["stdout", "stderr", "summary"] as const) {
    const size = files.size(pipe);
    if (size === 0) continue;
    for (let offset = 0; offset < size; offset += SCRUB_BYTES) {
      const bytes = await readRange(files.path(pipe), offset, Math.min(size, offset + SCRUB_BYTES + secrets.reach));
      if (!secrets.maskOutput(bytes, SCRUB_BYTES)) continue;
      const file = await open(files.path(pipe), "r+");
      await file.write(bytes, 0, bytes.length, offset).finally(() => file.close());
    }
  }
}

/** The last `bytes` of an ended run's stream. */
export async function outputTail(files: RunFiles, stream: Stream | "summary", bytes: number): Promise<string> {
  const size = files.size(stream);
  return size === 0 ? "" : (await readRange(files.path(stream), Math.max(0, size - bytes), size)).toString();
}

/** An ended run's lines, each with the time at which it was read, in the recordings' format. */
export async function* recordedLines(run: RunFacts, files: RunFiles): AsyncGenerator<RecordedLine> {
  const last = { ms: Math.round(run.end?.ms ?? 0), stdout: files.size("stdout"), stderr: files.size("stderr") };
  const pipes = (["stderr", "stdout"] as const).map((stream) => ({
    stream,
    offset: 0,
    splitter: new LineSplitter(),
    decoder: new StringDecoder(),
  }));
  for (const mark of [...(await readMarks(files)), last]) {
    for (const pipe of pipes) {
      const { stream, splitter, decoder } = pipe;
      const lines = (texts: (string | null)[]) =>
        texts.flatMap((line) => (line === null ? [] : { t: mark.ms, stream, line }));
      while (pipe.offset < Math.min(mark[stream], last[stream])) {
        const bytes = await readRange(
          files.path(stream),
          pipe.offset,
          Math.min(mark[stream], pipe.offset + CHUNK_BYTES),
        );
        pipe.offset += bytes.length || Infinity;
        // Where any byte is progress, a line that is not whole yet was progress too.
        yield* lines(
          needsLines(run.dialect) ? splitter.push(bytes) : decoder.write(bytes).replace(/\n$/, "").split("\n"),
        );
      }
      if (mark === last) yield* lines(splitter.end());
    }
  }
}
