import { oneLine } from "../../text/text.ts";
import { paint, say, write } from "./terminal.ts";

const ERASE = "\r\x1b[K";
const STALL_MS = 3000;

export const RECONNECTING = "the daemon does not answer; reconnecting";

/** A line of status that stays under the output, on a terminal. Anywhere else it shows nothing. */
export class LiveLine {
  readonly #enabled = Boolean(process.stderr.isTTY) && process.env.TERM !== "dumb";
  #text = "";
  #shown = false;
  #atLineStart = true;
  #wroteAt = 0;

  set(text: string): void {
    this.#text = text;
    this.#erase();
    // If output has stalled in the middle of a line, end that line so that the countdown can be shown.
    if (this.#enabled && text && performance.now() - this.#wroteAt > STALL_MS) this.#endLine();
    this.#draw();
  }

  async write(stream: NodeJS.WriteStream, data: string | Uint8Array): Promise<void> {
    if (data.length === 0) return;
    this.#erase();
    const written = write(stream, data);
    this.#wroteAt = performance.now();
    if (stream.isTTY || stream === process.stderr) this.#atLineStart = data.at(-1) === "\n" || data.at(-1) === 0x0a;
    this.#draw();
    await written;
  }

  say(...args: Parameters<typeof say>): void {
    this.#erase();
    this.#endLine();
    say(...args);
    this.#draw();
  }

  #endLine(): void {
    if (!this.#atLineStart) process.stderr.write("\n");
    this.#atLineStart = true;
  }

  #erase(): void {
    if (this.#shown) process.stderr.write(ERASE);
    this.#shown = false;
  }

  #draw(): void {
    if (!this.#enabled || !this.#text || !this.#atLineStart) return;
    process.stderr.write(paint("cyan", oneLine(this.#text, (process.stderr.columns || 80) - 2), process.stderr));
    this.#shown = true;
  }
}
