import type { Journal } from "../contract/journal.ts";
import { codeOf, messageOf } from "../contract/refusal.ts";

/** What is wrong with the daemon itself. Each trouble is told once, and shows in the status while it lasts. */
export class Health {
  readonly #troubles = new Map<string, { message: string; until: number }>();
  readonly #journal: Journal;

  constructor(journal: Journal) {
    this.#journal = journal;
  }

  warn(detail: string, subject: { taskId?: string } = {}): void {
    this.#journal.append({ event: "warning", ...subject, detail });
  }

  /** `forMs` is for a trouble whose end nobody sees. */
  report(topic: string, message: string, forMs = Infinity): void {
    if ((this.#troubles.get(topic)?.until ?? 0) < performance.now()) this.warn(message);
    this.#troubles.set(topic, { message, until: performance.now() + forMs });
  }

  shortOf(error: unknown): void {
    const advice = "Workers wait, and none is lost. Raise `ulimit -n` and `ulimit -u`.";
    this.report(
      "resources",
      `The daemon is short of descriptors, processes or memory (${codeOf(error) ?? messageOf(error)}). ${advice}`,
      10_000,
    );
  }

  clear(topic: string): void {
    this.#troubles.delete(topic);
  }

  troubles(): string[] {
    return [...this.#troubles.values()].flatMap(({ message, until }) => (until > performance.now() ? message : []));
  }
}
