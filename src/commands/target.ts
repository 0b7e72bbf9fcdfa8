import { messageOf, Refusal } from "../contract/refusal.ts";
import { requireForge } from "../forge/repository.ts";
import { checkTarget, currentBranch } from "../git/checkout.ts";
import type { Job } from "../machines/task/job.ts";
import { gitRoot } from "../os/files.ts";
import type { Env } from "../secrets/environments.ts";
import { oneLine } from "../text/text.ts";
import { uncommittedInTarget } from "../workspace/land.ts";

type TargetSettings = Pick<Job, "cwd" | "land" | "target"> & { env: Env };

/**
 * Decides where work lands, at the moment when it is given. It refuses a `--target` that is not there, and resolves to the
 * branch that is checked out, which is the default. It also warns of uncommitted changes that would stop the landing.
 */
export async function pinTarget(
  { cwd, land, target, env }: TargetSettings,
  warn: (message: string) => void,
  planFile?: string,
): Promise<string | undefined> {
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
  const landsOn = land === "merge" ? (target ?? branch) : undefined;
  const dirty = landsOn ? await uncommittedInTarget(cwd, landsOn, planFile).catch(() => []) : [];
  if (dirty.length > 0) {
    const files = oneLine(dirty.slice(0, 5).join(", "));
    warn(
      `The checkout has uncommitted changes (${files}). Commit or stash them: no work can land on ${landsOn} until then.`,
    );
  }
  return branch;
}
