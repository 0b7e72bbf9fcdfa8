import { LIMITS } from "../protocol/limits.ts";

const NEWLINE = 0x0a;

/** Cuts bytes into lines, with the same result however they arrive, and holds one line at the most. */
export class LineSplitter {
  readonly #limit: number;
  #parts: Buffer[] = [];
  #pending = 0;

  constructor(limit: number = LIMITS.lineBytes) {
    this.#limit = limit;
  }

  /** The bytes taken since the last newline. */
  get pending(): number {
    return this.#pending;
  }

  /** The lines that `chunk` completes. One that is over the limit comes as null. `chunk` may be reused afterwards. */
  push(chunk: Buffer): (string | null)[] {
    const lines: (string | null)[] = [];
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      if (this.#pending === 0) lines.push(end - start > this.#limit ? null : chunk.toString("utf8", start, end));
      else lines.push(...this.#hold(chunk.subarray(start, end)).end());
      start = end + 1;
    }
    this.#hold(chunk.subarray(start));
    return lines;
  }

  /** The last line, if it had no newline. */
  end(): (string | null)[] {
    if (this.#pending === 0) return [];
    const line = this.#pending > this.#limit ? null : Buffer.concat(this.#parts).toString();
    this.#parts = [];
    this.#pending = 0;
    return [line];
  }

  #hold(part: Buffer): this {
    this.#pending += part.length;
    if (this.#pending > this.#limit) this.#parts = [];
    else if (part.length > 0) this.#parts.push(Buffer.from(part));
    return this;
  }
}
