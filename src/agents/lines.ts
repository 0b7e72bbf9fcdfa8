import { LIMITS } from "../contract/limits.ts";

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

  /** The text since the last newline. Empty if that is more than `mostBytes`. */
  unfinished(mostBytes: number): string {
    return this.#pending > mostBytes ? "" : Buffer.concat(this.#parts).toString();
  }

  /** The lines that `chunk` completes. One that is over the limit comes as null. `chunk` may be reused afterwards. */
  push(chunk: Buffer): (string | null)[] {
    const [first, last] = [chunk.indexOf(NEWLINE), chunk.lastIndexOf(NEWLINE)];
    const lines = first < 0 ? [] : [this.#hold(chunk.subarray(0, first)).#take()];
    this.#hold(chunk.subarray(last + 1));
    if (first === last) return lines;
    // If all the whole lines together are within the limit, so is each, and one call decodes them.
    const whole = chunk.subarray(first + 1, last);
    if (whole.length <= this.#limit) return lines.concat(whole.toString().split("\n"));
    const raw = whole.toString("latin1").split("\n");
    return lines.concat(raw.map((line) => (line.length > this.#limit ? null : Buffer.from(line, "latin1").toString())));
  }

  /** The last line, if it had no newline. */
  end(): (string | null)[] {
    return this.#pending === 0 ? [] : [this.#take()];
  }

  #take(): string | null {
    const line = this.#pending > this.#limit ? null : Buffer.concat(this.#parts).toString();
    this.#parts = [];
    this.#pending = 0;
    return line;
  }

  #hold(part: Buffer): this {
    this.#pending += part.length;
    if (this.#pending > this.#limit) this.#parts = [];
    else if (part.length > 0) this.#parts.push(Buffer.from(part));
    return this;
  }
}
