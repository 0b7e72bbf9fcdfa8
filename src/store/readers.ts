/** A reader goes from one of a task's runs to the next, so the task is kept for this long after each. */
const LINGER_MS = 5000;

/** The tasks whose output is being read, which retention leaves alone. */
export class Readers {
  readonly #counts = new Map<string, number>();

  has(taskId: string): boolean {
    return this.#counts.has(taskId);
  }

  /** Passes `content` on, and keeps the task until it has all been read, or its reader has gone. */
  async *keeping<Piece>(taskId: string, content: AsyncIterable<Piece>): AsyncGenerator<Piece> {
    this.#add(taskId, 1);
    try {
      yield* content;
    } finally {
      setTimeout(() => this.#add(taskId, -1), LINGER_MS).unref();
    }
  }

  #add(taskId: string, change: number): void {
    const count = (this.#counts.get(taskId) ?? 0) + change;
    if (count > 0) this.#counts.set(taskId, count);
    else this.#counts.delete(taskId);
  }
}
