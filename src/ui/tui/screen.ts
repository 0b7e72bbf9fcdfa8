import { Writable } from "node:stream";

// Escape codes that switch the alternate screen, the cursor, line wrapping and bracketed paste.
const ENTER = "\x1b[?1049h\x1b[?25l\x1b[?7l\x1b[?2004h";
const LEAVE = "\x1b[?2004l\x1b[?7h\x1b[?25h\x1b[?1049l";

/**
 * The stream that ink draws on. It takes whole frames, and repaints the lines that changed, each at its own row. ink's
 * own painter wipes the scrollback for every frame that fills the terminal, and draws nothing if it suspects CI.
 */
export class Screen extends Writable {
  readonly #terminal: NodeJS.WriteStream;
  #painted: string[] = [];
  #open = true;

  constructor(terminal: NodeJS.WriteStream) {
    super({ decodeStrings: false });
    this.#terminal = terminal;
    terminal.on("resize", this.#resized).write(ENTER);
    process.once("exit", this.leave);
  }

  get columns(): number {
    return this.#terminal.columns || 80;
  }

  get rows(): number {
    return this.#terminal.rows || 24;
  }

  /** Gives the terminal back as it was. */
  readonly leave = (): void => {
    if (this.#open) this.#terminal.off("resize", this.#resized).write(LEAVE);
    this.#open = false;
  };

  override _write(frame: string, _encoding: string, done: () => void): void {
    const given = frame.split("\n");
    const lines = Array.from({ length: this.rows }, (_, row) => given[row] ?? "");
    const changes = lines.map((line, row) => (line === this.#painted[row] ? "" : `\x1b[${row + 1}H\x1b[2K${line}`));
    this.#painted = lines;
    if (this.#open) this.#terminal.write(changes.join(""));
    done();
  }

  readonly #resized = (): void => {
    this.#painted = [];
    this.emit("resize");
  };
}
