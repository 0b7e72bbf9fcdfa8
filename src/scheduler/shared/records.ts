// What the hosts keep in the shared queue of a loop, and of the tasks that live in one host's store.

import type { Status } from "../../contract/status.ts";
import type { Task } from "../../contract/task.ts";
import type { LoopFacts } from "../../machines/driver/facts.ts";
import type { Message } from "../../machines/task/messages.ts";
import type { RunFacts } from "../../machines/worker/facts.ts";
import type { QueuedTask } from "../../store/queue.ts";
import type { TaskRecord } from "../../store/task-record.ts";

/** The latest shared loop, as its owner last published it. */
export interface SharedLoop {
  host: string;
  /** Where the project is on that host. */
  root: string;
  loop: LoopFacts;
  iteration: number;
  status: Pick<Status, "lastLoop" | "halted" | "approvals" | "questions" | "usage"> & { active: number };
}

/** For lists, and to find the host that steers a task. */
export interface Listed {
  host: string;
  loopId: string | null;
  task: Task;
}

/** All that another host needs to go on with a task. Its files are on the project's remote. */
export interface Replica {
  root: string;
  record: TaskRecord;
  task: QueuedTask;
  runs: RunFacts[];
  messages: Message[];
}

/** A loan's result. `commit` is missing if no work could be pushed. */
export type Returned = Task & { returned?: { run?: RunFacts; commit?: string } };
