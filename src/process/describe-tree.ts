// What a person is told of a run's processes.

import type { ProcessSample } from "../contract/run.ts";
import { processes } from "../os/processes.ts";
import type { Tree } from "../os/tree.ts";
import type { Secrets } from "../secrets/secrets.ts";
import { oneLine, plural } from "../text/text.ts";

const MOST_LISTED = 100;

/** The command's processes, for a diagnosis. */
export async function listProcesses(tree: Tree, secrets: Secrets): Promise<ProcessSample[]> {
  const members = (await tree.members()).filter((member) => !member.helper).slice(0, MOST_LISTED);
  return Promise.all(
    members.map(async ({ pid, ppid, state, cpuMs, rssBytes }) => {
      const command = oneLine(secrets.mask(await processes.commandOf(pid)), 300);
      return { pid, ppid, state, cpuMs, rssBytes, command };
    }),
  );
}

/** Warnings of what outlived the command, once its tree has been swept. */
export async function survivorWarnings(tree: Tree, command: number | undefined, killed: boolean): Promise<string[]> {
  if (tree.gone) {
    const left = [...tree.signalled].filter((pid) => pid !== command).length;
    return left > 0 && !killed ? [`It left ${plural(left, "process", "processes")} behind, now ended`] : [];
  }
  const members = await tree.members().catch(() => null);
  if (!members) return ["The process table could not be read, so whether its processes are gone is unknown"];
  return members.length > 0 ? [`These processes survived SIGKILL: ${members.map(({ pid }) => pid).join(", ")}`] : [];
}
