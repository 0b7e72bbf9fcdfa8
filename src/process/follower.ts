import pLimit from "p-limit";
import type { Time } from "../machines/time.ts";
import type { OutputBatch } from "../machines/worker/effects.ts";
import { despiteShortage } from "../os/shortage.ts";
import type { OutputReader } from "./reader.ts";

/** Reports a run's output in order, whoever asks for it: each read begins once the one before has been reported. */
export class OutputFollower {
  readonly #reader: OutputReader;
  readonly #time: Time;
  readonly #report: (batch: OutputBatch) => void;
  readonly #inOrder = pLimit(1);
  /** When the last read that has ended began, on the watchdog's clock. */
  #readAsOf = -Infinity;

  constructor(reader: OutputReader, time: Time, report: (batch: OutputBatch) => void) {
    this.#reader = reader;
    this.#time = time;
    this.#report = report;
  }

  /** Reads one slice. Resolves to whether there was anything new. */
  next(): Promise<boolean> {
    return this.#take(() => this.#reader.read());
  }

  /** Reads what is there now. A process that floods could keep a reader busy for ever, so later output must wait. */
  async toEnd(signal: AbortSignal): Promise<void> {
    const target = this.#reader.size;
    do await despiteShortage(() => this.next(), signal);
    while (!signal.aborted && this.#reader.behind && this.#reader.position < target);
  }

  /** Reports what was left without a newline when the run ended. */
  async finish(): Promise<void> {
    await this.#take(() => this.#reader.finish());
  }

  /** Whether any output has yet to be reported. */
  get hasUnread(): boolean {
    return this.#inOrder.activeCount > 0 || this.#reader.hasUnread;
  }

  hasReadSince(moment: number): boolean {
    return this.#readAsOf >= moment;
  }

  #take(read: () => Promise<OutputBatch | null>): Promise<boolean> {
    return this.#inOrder(async () => {
      const began = this.#time.now();
      try {
        const batch = await read();
        if (batch) this.#report(batch);
        return batch !== null;
      } finally {
        this.#readAsOf = began;
      }
    });
  }
}
