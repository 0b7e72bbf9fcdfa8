// A task as its rules and effects are given it.

import type { Change } from "../../workspace/model.ts";
import type { Time } from "../time.ts";
import type { Job } from "./job.ts";
import type { Message } from "./messages.ts";
import type { Lease, TaskFacts } from "./record.ts";

/** The clock, ids and randomness. They are passed in, so that the machines stay pure. */
export interface Environment {
  time: Time;
  newId(): string;
  random(): number;
}

/** All that there is of a task that has no actor. */
export interface RestingTask {
  facts: TaskFacts;
  messages: Message[];
}

export interface TaskInput extends RestingTask {
  job: Job;
  lease: Lease;
}

/** What was seen in the work as it was collected. It is not stored, since the gates that need it judge at once. */
export interface Findings extends Pick<Change, "files" | "secretIn"> {
  /** Null if unknown. */
  changed: boolean | null;
  /** Whether the agent was refused a call for lack of permission. */
  denied: boolean;
}
