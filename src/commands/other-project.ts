import { join } from "node:path";
import { LIMITS } from "../contract/limits.ts";
import { Refusal } from "../contract/refusal.ts";
import { isWithin, realPath } from "../git/paths.ts";
import { gitRoot, readUserFile } from "../os/files.ts";
import type { Project } from "../os/project.ts";
import { CONFIG_FILE } from "../settings/config-file.ts";

/**
 * Projects that share an UNWEDGE_STATE_DIR share a daemon, which reads the settings of one of them alone. Work from
 * another is refused if that would pass over settings of its own, such as its check.
 */
export async function refuseOtherProject({ root, stateDir }: Project, cwd: string | undefined): Promise<void> {
  // A task's own worktree is in the state folder.
  if (!cwd || cwd === root || isWithin(realPath(cwd), realPath(stateDir))) return;
  const other = gitRoot(cwd) ?? cwd;
  if (other === root) return;
  const settingsOf = (dir: string) => readUserFile(join(dir, CONFIG_FILE), LIMITS.configBytes).catch(() => null);
  const theirs = await settingsOf(other);
  if (theirs === null || theirs === (await settingsOf(root))) return;
  throw new Refusal(
    409,
    `This state folder's daemon serves ${root}, and would ignore ${join(other, CONFIG_FILE)}. Give each project its own UNWEDGE_STATE_DIR, or unset it.`,
  );
}
