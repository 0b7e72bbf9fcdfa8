import { join } from "node:path";
import { ownPaths } from "../actors/task/task-files.ts";
import { messageOf, Refusal } from "../contract/refusal.ts";
import type { Job } from "../machines/task/job.ts";
import type { OpenProject } from "../project/project.ts";
import type { Env } from "../secrets/environments.ts";
import { CONFIG_FILE } from "../settings/config-file.ts";
import { SCHEMA_FILE } from "../settings/template.ts";
import { preflight } from "../workspace/preflight.ts";

type Work = Pick<Job, "cwd" | "target" | "hooks" | "setupWhen"> & { env: Env };

/** Refuses work for which no workspace would do, and resolves to what the user should know. `read` are files such as the plan. */
export function checkWorkspace(project: OpenProject, work: Work, read: string[] = []): Promise<string[]> {
  const { cwd, target = null, hooks, setupWhen, env } = work;
  const settings = [CONFIG_FILE, SCHEMA_FILE].map((name) => join(project.root, name));
  const own = [...ownPaths(project, cwd), ...settings, ...read];
  return preflight({ cwd, target, setup: hooks.setup, setupWhen, env, ownPaths: own }).then(
    ({ warnings }) => warnings,
    (error) => Promise.reject(new Refusal(400, `${messageOf(error)}.`, "workspace")),
  );
}
