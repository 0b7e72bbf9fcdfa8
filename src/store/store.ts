import { join } from "node:path";
import { Refusal } from "../contract/refusal.ts";
import type { DriverFacts } from "../machines/driver/facts.ts";
import type { LoopLease } from "../machines/ownership.ts";
import type { Lease } from "../machines/task/record.ts";
import type { ProcessId } from "../os/processes.ts";
import { StateFolder } from "../os/state-folder.ts";
import type { Config } from "../settings/config.ts";
import { Database } from "./database.ts";
import { DependencyStore } from "./dependencies.ts";
import { StoredJournal } from "./journal.ts";
import { MessageStore } from "./messages.ts";
import { Readers } from "./readers.ts";
import { RunStore } from "./runs.ts";
import { TaskStore } from "./tasks.ts";

/** Single facts that outlive a daemon. */
interface Notes {
  /** A plan as it was before an agent began to work where it can edit it. */
  [plan: `plan ${string}`]: string | null;
  driver: DriverFacts;
  /** This host's lease on a shared loop. */
  ownership: LoopLease | null;
  /** For each `notify` target, by its hash: the last row of the journal that it has dealt with. */
  notified: Record<string, number>;
  /** The process of whoever has taken a task over, by the task's id. */
  takeovers: [taskId: string, person: ProcessId][];
  /** The concurrency that `unwedge set` chose, and what the flag and unwedge.yaml said at the time. */
  concurrency: { value: number; flag?: number; file?: number };
  /** The leases of shared tasks that were cancelled here, and whose queue has yet to take that in. */
  cancelled: Lease[];
  /** The last valid content of unwedge.yaml. */
  config: Config;
}

export class Store {
  readonly db: Database;
  readonly folder: StateFolder;
  readonly readers = new Readers();
  readonly journal: StoredJournal;
  readonly runs: RunStore;
  readonly tasks: TaskStore;
  readonly messages: MessageStore;
  readonly dependencies: DependencyStore;

  constructor(stateDir: string) {
    const database = join(stateDir, "unwedge.db");
    this.db = new Database(database);
    this.folder = new StateFolder(stateDir, database);
    this.journal = new StoredJournal(this.db);
    this.runs = new RunStore(this.db);
    this.tasks = new TaskStore(this.db);
    this.messages = new MessageStore(this.db);
    this.dependencies = new DependencyStore(this.db);
  }

  /** Throws unless new work could be kept. */
  requireFolder(): void {
    const trouble = this.folder.trouble();
    if (trouble) throw new Refusal(507, trouble.message);
  }

  note<Key extends keyof Notes>(key: Key): Notes[Key] | null {
    return JSON.parse(this.db.one<{ body: string }>("SELECT body FROM notes WHERE key = ?", key)?.body ?? "null");
  }

  saveNote<Key extends keyof Notes>(key: Key, value: Notes[Key]): void {
    this.db.later(() => this.db.run("REPLACE INTO notes VALUES (?, ?)", key, JSON.stringify(value)), `note ${key}`);
  }
}
