import { ownPaths } from "../actors/task/task-files.ts";
import { LIMITS } from "../contract/limits.ts";
import { messageOf, Refusal } from "../contract/refusal.ts";
import { hasLanded } from "../machines/task/record.ts";
import type { OpenProject } from "../project/project.ts";
import { diffBetween, presentWork } from "../workspace/diff.ts";
import { snapshot } from "../workspace/in-place.ts";
import type { Workspace } from "../workspace/model.ts";
import type { Command } from "./command.ts";
import { ownRecord } from "./command.ts";

export const diff: Command<"diff"> = async (project, { params: { id }, query: { stat } }) => {
  const { facts } = await ownRecord(project, id);
  const workspace = facts?.workspace;
  const found = workspace && (await changeToShow(project, id, workspace).catch(refuse));
  if (!workspace || !found)
    throw new Refusal(409, `Task ${id} has no change on record: it has not run, or not in git.`, "id");
  const text = await diffBetween(workspace, found, stat).catch(refuse);
  if (Buffer.byteLength(text) > LIMITS.requestBytes)
    throw new Refusal(413, `The diff is over 16 MiB. Use --stat, or: git diff ${found.from} ${found.to}`);
  // The task's own environment is gone once it has ended, so a change that is known to hold a secret is not shown.
  if (facts.ending?.reason === "secret" && !stat)
    throw new Refusal(
      409,
      `It holds a secret, so only --stat is shown. For all of it: git diff ${found.from} ${found.to}`,
    );
  const masked = project.environments.secretsOf(id).mask(text);
  return { commit: found.commit, diff: masked && `${masked}\n` };
};

async function changeToShow(project: OpenProject, id: string, { cwd, worktree }: Workspace) {
  const { facts, status } = project.store.tasks.get(id) ?? {};
  const recorded = facts?.change && { ...facts.change, commit: null };
  const landed = facts && hasLanded(facts) ? facts.landings.at(-1) : undefined;
  if (landed) return landed.commit ? { from: `${landed.commit}^`, to: landed.commit, commit: landed.commit } : recorded;
  if (worktree) return presentWork({ ...worktree, keeper: project.store.tasks.noteKeeper(id) });
  // In place, what has changed since the task ended is someone else's.
  if (status !== "running" || !facts?.before?.tree) return recorded;
  const to = await snapshot(cwd, ownPaths(project, cwd));
  return to ? { from: facts.before.tree, to, commit: null } : null;
}

function refuse(error: unknown): never {
  throw new Refusal(409, `The change cannot be shown: ${messageOf(error)}.`, "id");
}
