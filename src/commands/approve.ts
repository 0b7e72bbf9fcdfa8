import { Refusal } from "../contract/refusal.ts";
import type { Gate, TaskFacts } from "../machines/task/facts.ts";
import { refreshedDefaults } from "../scheduler/jobs.ts";
import { waitingFor } from "../store/task-record.ts";
import { presentWork } from "../workspace/diff.ts";
import type { Command } from "./command.ts";
import { accepted, ownRecord } from "./command.ts";

/** Lands a task that waits for approval, or work that was kept, or accepts that a task changed nothing. */
export const approve: Command<"approve"> = async (
  project,
  { params: { id }, body: { commit, caller, env: extra } },
) => {
  const { store, environments, takeovers, config, driver } = project;
  const refusal = (why: string) => new Refusal(409, `Task ${id} ${why}.`, "id");
  const worktree = (await ownRecord(project, id)).facts?.workspace?.worktree;
  if (await takeovers.isTakenOver(id)) throw refusal("is taken over. Leave that session first");
  const now = worktree && (await presentWork(worktree).catch(() => null))?.commit;
  if (store.tasks.get(id)?.endedAt) await config.refresh();

  const record = store.tasks.get(id);
  const facts = record?.facts;
  const waits = record !== undefined && waitingFor(record) === "approval";
  if (facts?.ending?.reason === "secret" && record?.endedAt)
    throw refusal(`holds a secret. Take it out in ${worktree?.path}, then \`unwedge retry ${id}\``);
  if (facts?.setAside && record?.endedAt)
    throw refusal(`had its work taken out of the checkout. It is saved as ${facts.savedRefs.at(-1)}`);
  if (!record || !facts || !(waits || (record.endedAt && canBeApproved(facts))))
    throw refusal(`is ${record?.status}, and has no finished work that waits to land`);
  // Work that was edited after it came to wait has been through no gate. It goes through them, and then waits again.
  const approved = waits ? facts.gatedCommit : (now ?? null);
  if (commit && !(approved?.startsWith(commit) && approved === now))
    throw refusal(`has changed since ${commit} was shown. Look at \`unwedge diff ${id}\` again`);
  const passed: Gate[] = waits ? [...facts.passed, "approval"] : ["review", "approval"];
  const changes = { passed, gatedCommit: approved, finished: true };

  if (waits) store.db.commit(() => store.tasks.stopWaiting(record, changes));
  else {
    const task = store.tasks.withRequest(record);
    const keeps = worktree && (store.tasks.job(id)?.land ?? "keep") === "keep";
    const request = { ...task.request, allowNoChange: true, ...(keeps && { land: "merge" as const }) };
    store.requireFolder();
    environments.keep(id, { caller: caller?.env, extra });
    store.db.commit(() => {
      store.tasks.replaceRequest({ ...task, request, defaults: refreshedDefaults(project, task.defaults) });
      store.tasks.requeue({ ...record, facts: { ...facts, ...changes } }, true);
    });
  }
  store.journal.append({ event: "task", taskId: id, status: "queued", title: record.title });
  driver.send({ type: "queued" });
  return accepted(project, id);
};

/** A person can overrule a reviewer, but not a red check, a protected path or a secret: those are tried again. */
function canBeApproved({ ending, finished, landed, workspace }: TaskFacts): boolean {
  if (ending?.status === "succeeded") return !landed && Boolean(workspace?.worktree);
  return finished || ending?.reason === "no-change" || ending?.reason === "review";
}
