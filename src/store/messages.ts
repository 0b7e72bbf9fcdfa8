import type { Message } from "../machines/task/messages.ts";
import type { Database } from "./database.ts";

/** What people have said to each task, oldest first. */
export class MessageStore {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  ofTask(taskId: string): Message[] {
    return JSON.parse(
      this.#db.one<{ body: string }>("SELECT body FROM messages WHERE task_id = ?", taskId)?.body ?? "[]",
    );
  }

  /** Within a transaction. */
  write(taskId: string, messages: Message[]): void {
    if (messages.length > 0) this.#db.run("REPLACE INTO messages VALUES (?, ?)", taskId, JSON.stringify(messages));
  }

  save(taskId: string, messages: Message[]): void {
    if (messages.length > 0) this.#db.later(() => this.write(taskId, messages), `messages ${taskId}`);
  }
}
