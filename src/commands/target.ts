import { messageOf, Refusal } from "../contract/refusal.ts";
import { requireForge } from "../forge/repository.ts";
import { checkoutAround, checkTarget, currentBranch } from "../git/checkout.ts";
import { requireUpstream } from "../git/upstream.ts";
import type { Job } from "../machines/task/job.ts";
import { gitRoot } from "../os/files.ts";
import type { Env } from "../secrets/environments.ts";

type TargetSettings = Pick<Job, "cwd" | "land" | "target" | "push"> & { env: Env };

/**
 * Decides where work lands, at the moment when it is given. It refuses a `--target` that is not there, and resolves to the
 * branch that is checked out, which is the default.
 */
export async function pinTarget({ cwd, land, target, push, env }: TargetSettings): Promise<string | undefined> {
  if (!gitRoot(cwd) && land !== "pr") return undefined;
  if (target) {
    await checkTarget(cwd, target).catch((error) => Promise.reject(new Refusal(400, messageOf(error), "target")));
  }
  // If git cannot read the repository, the task says so once it needs a worktree.
  const branch = (await currentBranch(cwd).catch(() => null)) ?? undefined;
  if (land === "pr") {
    await requireForge(cwd, env, target ?? branch).catch((error) =>
      Promise.reject(new Refusal(400, messageOf(error), "land")),
    );
  }
  const landsOn = target ?? branch;
  const repo = push && land === "merge" && landsOn ? await checkoutAround(cwd) : null;
  if (repo && landsOn)
    await requireUpstream(repo, landsOn).catch((error) => Promise.reject(new Refusal(400, messageOf(error), "push")));
  return branch;
}

export async function hasUpstream(cwd: string, target: string | undefined): Promise<boolean> {
  const repo = await checkoutAround(cwd).catch(() => null);
  const branch = repo && (target ?? (await currentBranch(cwd)));
  return Boolean(repo && branch && (await requireUpstream(repo, branch).catch(() => null)));
}
