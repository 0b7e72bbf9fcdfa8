import { PLAIN } from "../contract/plain-command.ts";
import { messageOf, Refusal } from "../contract/refusal.ts";
import { planText } from "../git/ticks.ts";
import { revertOf } from "../landing/revert.ts";
import { standingCommits } from "../machines/task/record.ts";
import { nearestBefore } from "../plan/graph.ts";
import { readPlan } from "../plan/plan.ts";
import type { OpenProject } from "../project/project.ts";
import { accepts } from "../scheduler/at-rest.ts";
import { queuedTask, refreshedDefaults } from "../scheduler/jobs.ts";
import { refuseIfSecretsMissing } from "../secrets/missing.ts";
import type { TaskRecord } from "../store/task-record.ts";
import { newId } from "../text/ids.ts";
import { oneLine } from "../text/text.ts";
import { accepted, type Command, ownRecord, withEnvironment } from "./command.ts";
import { startNow } from "./submit.ts";

/** The revert is a task of its own, with the settings of the one that it takes back. So it meets the same check. */
export const undo: Command<"undo"> = async (project, { params: { id }, body }) => {
  const { store, config } = project;
  const record = await ownRecord(project, id);
  const { repo, target } = record.facts?.workspace?.worktree ?? {};
  if (!accepts(record, "undo") || !repo || !target) {
    const why = record.endedAt ? "has no landed commit to undo" : "has not ended";
    throw new Refusal(409, `Task ${id} ${why}.`, "id");
  }
  await config.refresh();
  const records = [record, ...(await dependantsToUndo(project, record, body.withDependants))];
  const items = records.flatMap((one) => store.tasks.planItemOf(one.id) ?? []);
  const commits = records.flatMap(({ facts }) => (facts ? standingCommits(facts) : []));
  const revert = await revertOf(repo, target, commits, items[0]?.file).catch((error) =>
    Promise.reject(new Refusal(409, `Task ${id} cannot be undone. ${messageOf(error)}.`, "id")),
  );
  const underWay = store.tasks.running().find((one) => store.tasks.withRequest(one).request.undoes?.tasks.includes(id));
  if (underWay) return accepted(project, underWay.id);

  const earlier = store.tasks.withRequest(record);
  refuseIfSecretsMissing(project, earlier.request, body);
  const { prompt, shown, planItem, origin, after, model, executable, args, resume, live, ...settings } =
    earlier.request;
  const env = { caller: body.caller?.env, extra: body.env };
  const task = queuedTask(project, {
    id: newId(),
    subject: `Revert "${oneLine(record.title, 100)}"`,
    request: {
      ...settings,
      ...{ agent: PLAIN, command: ["git", "cherry-pick", "--no-commit", revert.commit], now: true },
      ...{ workspace: "worktree", land: "merge", target },
      undoes: { tasks: records.map((one) => one.id), commits: revert.reverted, items },
    },
    env,
    defaults: refreshedDefaults(project, earlier.defaults),
  });
  withEnvironment(project, task.id, env, () => startNow(project, task));
  return accepted(project, task.id);
};

async function dependantsToUndo(project: OpenProject, { id }: TaskRecord, isAllowed = false): Promise<TaskRecord[]> {
  const { tasks, dependencies } = project.store;
  const ids = new Set([...dependencies.dependantsOf(id), ...(await laterInPlan(project, id))]);
  const all = [...ids].flatMap((later) => tasks.get(later) ?? []);
  const named = (some: TaskRecord[]) => some.map((one) => `${one.id} (${oneLine(one.title, 60)})`).join(", ");
  const unended = all.filter(({ endedAt }) => !endedAt);
  if (unended.length > 0)
    throw new Refusal(
      409,
      `These tasks build on ${id}, and have not ended: ${named(unended)}. Wait, or kill them.`,
      "id",
    );
  const landed = all.filter((one) => accepts(one, "undo"));
  if (landed.length === 0 || isAllowed) return landed;
  const advice = "Nothing was changed. To undo them too, add --with-dependants";
  throw new Refusal(409, `These tasks were built on ${id}: ${named(landed)}. ${advice}.`, "withDependants");
}

/** A task names only the last few that it comes after, and its plan names them all. */
async function laterInPlan({ store: { tasks } }: OpenProject, id: string): Promise<string[]> {
  const file = tasks.planItemOf(id)?.file;
  const target = tasks.get(id)?.facts?.workspace?.worktree?.target ?? null;
  const plan =
    file &&
    (await planText(file, target)
      .then((text) => readPlan(text, file))
      .catch(() => null));
  if (!plan) return [];
  const idOf = new Map(plan.tasks.map((task) => [task, tasks.latestOfItem({ file, ...task.entry })?.record.id]));
  const later = new Set([id]);
  // Each task of a plan stands after those that it waits for.
  for (const [task, own] of idOf)
    if (own && nearestBefore(task, (before) => idOf.get(before)).some((before) => later.has(before))) later.add(own);
  return [...later].slice(1);
}
