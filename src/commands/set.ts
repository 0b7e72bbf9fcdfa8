import { Refusal } from "../contract/refusal.ts";
import { actorOf, type TaskActor } from "../machines/driver/context.ts";
import type { StopRules } from "../machines/driver/facts.ts";
import { workerOf } from "../machines/driver/observe.ts";
import { budgetsOfRun, withBudgets } from "../machines/task/job.ts";
import { overspent } from "../machines/worker/breaches.ts";
import { timeLeft } from "../machines/worker/deadlines.ts";
import type { OpenProject } from "../project/project.ts";
import { saveConcurrency } from "../scheduler/concurrency.ts";
import { BUDGET_NAMES, type Budgets } from "../settings/budgets.ts";
import { resolveBudgets } from "../settings/resolve.ts";
import { resolveSettings } from "../settings/setting.ts";
import { SETTINGS } from "../settings/table/index.ts";
import type { Command } from "./command.ts";
import { daemonIsStopping, ownRecord, sendOrRefuse, statusAfter } from "./command.ts";

const RULE_OF_SETTING = {
  maxIterations: "iterations",
  maxTime: "timeMs",
  maxCost: "costUsd",
  maxFailures: "failures",
  maxIdle: "idle",
  reserve: "reserve",
} satisfies Record<string, keyof StopRules>;

export const setTask: Command<"setTask"> = async (project, { params: { id }, body: { budgets, priority, force } }) => {
  const { store, driver, queues } = project;
  const record = await ownRecord(project, id);
  const hasEnded = () => new Refusal(409, `Task ${id} has ended. \`unwedge retry\` takes other budgets too.`, "id");
  if (record.endedAt) throw hasEnded();
  if (priority !== undefined && record.status !== "queued")
    throw new Refusal(409, `Task ${id} is running already, so a priority would change nothing.`, "priority");

  if (budgets) {
    const parsed = resolveBudgets([{ budgets }]);
    const changed = Object.fromEntries(BUDGET_NAMES.flatMap((name) => (name in budgets ? [[name, parsed[name]]] : [])));
    const { request } = store.tasks.withRequest(record);
    const job = store.tasks.job(id);
    const actor = actorOf(driver.getSnapshot().context, id);
    if (actor && force === false) refuseIfSpent(project, actor, changed);
    if (actor) sendOrRefuse(actor, { type: "budgets", budgets: changed }, hasEnded);
    if (job) store.tasks.saveJob(id, withBudgets(job, changed));
    store.tasks.saveRequest(id, { ...request, budgets: { ...request.budgets, ...budgets } });
  }
  if (priority !== undefined) store.tasks.savePriority(id, priority);
  store.journal.append({ event: "task-set", taskId: id });
  store.db.commit();
  await store.db.sync();
  return queues.get(id);
};

/** Refuses a budget that the task's live run has used up already. */
function refuseIfSpent({ clock }: OpenProject, actor: TaskActor, changed: Partial<Budgets>): void {
  const { job, facts } = actor.getSnapshot().context;
  const live = workerOf(actor)?.getSnapshot().context.run;
  if (!live || live.role === "review") return;
  const run = { ...live, budgets: budgetsOfRun(withBudgets(job, changed), facts, live.role) };
  const ms = clock.instant().now - run.origin;
  const spent = BUDGET_NAMES.find(
    (name) => name in changed && (timeLeft(run, name, ms) === 0 || overspent(run) === name),
  );
  if (spent)
    throw new Refusal(
      409,
      `Task ${job.id} is already past that ${spent} budget, so its run would be ended at once.`,
      "budgets",
    );
}

export const setLoop: Command<"setLoop"> = async (project, { body: { concurrency, ...limits } }) => {
  const { driver, store } = project;
  const parsed = resolveSettings(SETTINGS.loop, [limits]);
  const rules: Partial<StopRules> = Object.fromEntries(
    Object.entries(RULE_OF_SETTING).flatMap(([key, rule]) =>
      key in limits ? [[rule, parsed[key as keyof typeof limits]]] : [],
    ),
  );
  if ("maxFailures" in limits) rules.needsCommonCause = false;
  const { loop } = driver.getSnapshot().context;
  if (Object.keys(rules).length > 0 || (loop && !loop.ended)) {
    const noLoop = () => new Refusal(409, "No loop is at work or halted, so there is no limit to change.");
    sendOrRefuse(driver, { type: "loop.set", rules, concurrency }, noLoop);
  } else if (concurrency !== undefined) {
    sendOrRefuse(driver, { type: "concurrency.set", concurrency }, daemonIsStopping);
    // A halted loop goes on with this concurrency too, once it is resumed.
    driver.send({ type: "loop.set", rules, concurrency });
    saveConcurrency(project, concurrency);
  }
  store.db.commit();
  await store.db.sync();
  return statusAfter(project);
};
