import { setTimeout } from "node:timers/promises";
import type { ProcessId } from "../os/processes.ts";
import { probe } from "../os/processes.ts";
import type { Store } from "../store/store.ts";

const POLL_MS = 200;

/** Tasks that a person has taken over. A takeover lasts as long as the person's process does, across restarts too. */
export class Takeovers {
  readonly #store: Store;
  readonly #people: Map<string, ProcessId>;

  constructor(store: Store) {
    this.#store = store;
    this.#people = new Map(store.note("takeovers"));
  }

  begin(taskId: string, person: ProcessId): void {
    this.#people.set(taskId, person);
    this.#save();
  }

  /** As it was last seen. It is looked at again for the next caller. */
  has(taskId: string): boolean {
    if (!this.#people.has(taskId)) return false;
    void this.isTakenOver(taskId);
    return true;
  }

  /** A process that cannot be probed counts as still there. */
  async isTakenOver(taskId: string): Promise<boolean> {
    const person = this.#people.get(taskId);
    if (person && (await probe(person)) === "gone" && this.#people.get(taskId) === person) {
      this.#people.delete(taskId);
      this.#save();
    }
    return this.#people.has(taskId);
  }

  async ended(taskId: string, signal: AbortSignal): Promise<void> {
    while (await this.isTakenOver(taskId)) await setTimeout(POLL_MS, null, { signal });
  }

  async taskIds(): Promise<string[]> {
    for (const taskId of [...this.#people.keys()]) await this.isTakenOver(taskId);
    return [...this.#people.keys()];
  }

  /** Resolves once no person is at work in that directory. */
  async vacated(cwd: string, signal: AbortSignal): Promise<void> {
    for (const taskId of [...this.#people.keys()]) {
      if (this.#store.tasks.get(taskId)?.facts?.workspace?.cwd === cwd) await this.ended(taskId, signal);
    }
  }

  #save(): void {
    this.#store.saveNote("takeovers", [...this.#people]);
  }
}
