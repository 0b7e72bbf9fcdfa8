import { workIdOf } from "../actors/task/collect.ts";
import { Refusal } from "../contract/refusal.ts";
import { HANDED_IN } from "../machines/task/record.ts";
import { stayingInPlace } from "../scheduler/jobs.ts";
import { presentWork } from "../workspace/diff.ts";
import { accepted, type Command, ownRecord, refuseIfTakenOver } from "./command.ts";
import { sendOn } from "./send-on.ts";

/** Approves the work as it is now. What a person has edited since it came to wait is new work, and is checked again. */
export const approve: Command<"approve"> = async (project, { params: { id }, body: { commit, ...body } }) => {
  const { store, config } = project;
  const { facts, endedAt } = await ownRecord(project, id);
  await refuseIfTakenOver(project, id);
  if (endedAt) await config.refresh();
  const { workspace = null, work: known = null } = facts ?? {};
  const worktree = workspace?.worktree;
  const now = worktree && (await presentWork({ ...worktree, keeper: store.tasks.noteKeeper(id) }).catch(() => null));
  const work = { ...(known ?? HANDED_IN), ...(now && { id: await workIdOf(workspace, now, known), tip: now.to }) };
  if (commit && !now?.commit?.startsWith(commit))
    throw new Refusal(
      409,
      `Task ${id} has changed since ${commit} was shown. Look at \`unwedge diff ${id}\` again.`,
      "id",
    );

  // The task may have moved on meanwhile.
  const record = await ownRecord(project, id);
  const wasKept = worktree && (store.tasks.job(id)?.land ?? "keep") === "keep";
  const changes = wasKept ? ({ land: "merge", workspace: "worktree" } as const) : stayingInPlace(record);
  if (sendOn(project, record, { type: "approve", work }, body, (request) => ({ ...request, ...changes })))
    return accepted(project, id);
  const why =
    record.facts?.ending?.reason === "secret"
      ? `holds a secret. Take it out in ${worktree?.path}, then \`unwedge retry ${id}\``
      : `is ${record.status}, and has no finished work that waits to land`;
  throw new Refusal(409, `Task ${id} ${why}.`, "id");
};
