import { setTimeout } from "node:timers/promises";
import type { ProcessId } from "../os/processes.ts";
import { probe } from "../os/processes.ts";
import type { Store } from "../store/store.ts";

/** Tasks that a person has taken over. A hold lasts as long as the process that asked for it, across restarts too. */
export class Takeovers {
  readonly #store: Store;
  readonly #holders: Map<string, ProcessId>;

  constructor(store: Store) {
    this.#store = store;
    this.#holders = new Map(store.note("holds"));
  }

  take(taskId: string, holder: ProcessId): void {
    this.#holders.set(taskId, holder);
    this.#save();
  }

  /** A holder whose state is unknown still holds. */
  async isHeld(taskId: string): Promise<boolean> {
    const holder = this.#holders.get(taskId);
    if (holder && (await probe(holder)) === "gone" && this.#holders.get(taskId) === holder) {
      this.#holders.delete(taskId);
      this.#save();
    }
    return this.#holders.has(taskId);
  }

  async released(taskId: string, signal: AbortSignal): Promise<void> {
    while (await this.isHeld(taskId)) await setTimeout(200, null, { signal });
  }

  async taskIds(): Promise<string[]> {
    for (const taskId of [...this.#holders.keys()]) await this.isHeld(taskId);
    return [...this.#holders.keys()];
  }

  /** Resolves once no person is at work in that directory. */
  async vacated(cwd: string, signal: AbortSignal): Promise<void> {
    for (const taskId of [...this.#holders.keys()]) {
      if (this.#store.tasks.get(taskId)?.facts?.workspace?.cwd === cwd) await this.released(taskId, signal);
    }
  }

  #save(): void {
    this.#store.saveNote("holds", [...this.#holders]);
  }
}
