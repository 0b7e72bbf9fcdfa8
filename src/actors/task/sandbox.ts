// Where a project meets the sandbox, apart from starting its workers.

import { rmdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { messageOf, Refusal } from "../../contract/refusal.ts";
import { confinementOf } from "../../machines/task/assignments.ts";
import type { Job } from "../../machines/task/job.ts";
import type { TaskInput } from "../../machines/task/model.ts";
import type { Services } from "../../project/services.ts";
import { requireBubblewrap, sandboxFor } from "../../sandbox/bubblewrap.ts";
import type { Needs } from "../../sandbox/layout.ts";
import type { Env } from "../../secrets/environments.ts";
import { CONFIG_FILE } from "../../settings/config-file.ts";
import { workspaceAround } from "../../workspace/pool.ts";

/** Refuses work that asks for a sandbox where there can be none, while the user is looking. */
export async function checkSandbox({ sandbox }: Pick<Job, "sandbox">, env: Env): Promise<void> {
  if (!sandbox) return;
  await requireBubblewrap(env).catch((error) => Promise.reject(new Refusal(400, `${messageOf(error)}.`, "sandbox")));
}

/** A git hook runs the task's code, such as its tests, so it is confined if the task is. */
export async function confineHook(task: TaskInput, needs: Pick<Needs, "command" | "cwd" | "env" | "stateDir">) {
  const confinement = confinementOf(task);
  const sandbox = confinement ? await sandboxFor({ ...confinement, ...needs, like: null }, ["--die-with-parent"]) : [];
  return [...sandbox, ...needs.command];
}

/** Removes the empty folder that a sandbox keeps in place of a missing unwedge.yaml, once no run is at work in place. */
export function tidyAfterSandbox({ store, root, stateDir }: Pick<Services, "store" | "root" | "stateDir">): void {
  const placeholder = join(root, CONFIG_FILE);
  try {
    if (!statSync(placeholder).isDirectory()) return;
    if (store.runs.unfinished().every(({ cwd }) => workspaceAround(cwd, stateDir))) rmdirSync(placeholder);
  } catch {
    // There is none.
  }
}
