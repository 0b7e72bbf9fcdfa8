// Every setting, once. The schemas of unwedge.yaml and the API, the flags and their help, the file that `init` writes
// and the values in a Job all follow from this table. To add a setting, add a row to the scope where it applies.

import { daemon, file, loop } from "./project.ts";
import { agent, queued, queueEntry, request, task } from "./task.ts";

/** The settings by scope: who may give them, and what they apply to. */
export const SETTINGS = { request, queueEntry, agent, task, queued, loop, daemon, file };

export type Scope = keyof typeof SETTINGS;

/** What a task, a loop, the flags of `serve` and unwedge.yaml can all say. Each of those four is one layer. */
export const LAYERED = { ...agent, ...task, ...queued };
