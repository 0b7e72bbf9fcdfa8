// What the merge queue asks of git, and what it is answered. actors/merge-queue has the real thing for each.

import type { AnyActorRef } from "xstate";
import { promised } from "../effect.ts";
import type { TaskInput } from "../task/model.ts";
import type { Entry, News } from "./model.ts";
import type { Built } from "./reconcile.ts";

export interface TaskEntry extends Entry {
  actor: AnyActorRef;
  /** As it was when it joined. */
  task: TaskInput;
}

export interface BuildInput {
  entry: TaskEntry;
  parent: string;
}

export const queueEffects = {
  /** Reads the target and, if an entry is to be pushed, fetches its upstream. */
  look: promised<TaskEntry[], News>(),
  build: promised<BuildInput, News>(),
  /** Moves the target to the last of these. All of them land, or none does. */
  land: promised<Built<TaskEntry>[], News>(),
};
