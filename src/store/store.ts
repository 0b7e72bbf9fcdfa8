import { join } from "node:path";
import type { DriverFacts } from "../machines/loop/facts.ts";
import type { ProcessId } from "../os/processes.ts";
import { Database } from "./database.ts";
import { SqliteJournal } from "./journal.ts";
import { RunStore } from "./runs.ts";
import { TaskStore } from "./tasks.ts";

/** Single facts that outlive a daemon. */
interface Notes {
  driver: DriverFacts;
  /** The process of whoever has taken a task over, by the task's id. */
  holds: [taskId: string, holder: ProcessId][];
}

export class Store {
  readonly db: Database;
  readonly journal: SqliteJournal;
  readonly runs: RunStore;
  readonly tasks: TaskStore;

  constructor(stateDir: string) {
    this.db = new Database(join(stateDir, "unwedge.db"));
    this.journal = new SqliteJournal(this.db);
    this.runs = new RunStore(this.db);
    this.tasks = new TaskStore(this.db);
  }

  note<Key extends keyof Notes>(key: Key): Notes[Key] | null {
    return JSON.parse(this.db.one<{ body: string }>("SELECT body FROM notes WHERE key = ?", key)?.body ?? "null");
  }

  saveNote<Key extends keyof Notes>(key: Key, value: Notes[Key]): void {
    this.db.later(() => this.db.run("REPLACE INTO notes VALUES (?, ?)", key, JSON.stringify(value)), `note ${key}`);
  }
}
