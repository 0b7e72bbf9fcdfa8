import type { Feed, FeedInput } from "../../machines/driver/effects.ts";
import type { LoopFacts } from "../../machines/driver/facts.ts";
import { tooLateToStart } from "../../machines/driver/schedule.ts";
import { command } from "../../scheduler/at-rest.ts";
import { queuedTask } from "../../scheduler/jobs.ts";
import type { Candidate } from "../../scheduler/sources/candidates.ts";
import { readSource } from "../../scheduler/sources/read.ts";
import { workOfLoop } from "../../settings/loop.ts";
import { PAST_TASKS, type PastTask, usualMsOf } from "../../store/history.ts";
import type { TaskRecord } from "../../store/task-record.ts";
import type { EffectDependencies } from "../dependencies.ts";

const ORIGINS = { queue: null, repeat: "repeat", plan: "plan", command: "source" };

/** Moves a loop's next tasks from its source to the queue. */
export async function feed(project: EffectDependencies, { loop, runId, peek }: FeedInput): Promise<Feed> {
  const { store, queues, health } = project;
  const overQueue = loop.source.kind === "queue";
  const scope = overQueue ? null : loop.id;
  const usualMs = loop.rules.stopAt && usualMsOf(store.db.all<PastTask>(PAST_TASKS, ORIGINS[loop.source.kind]));
  const known = () => ({
    ...loop.outlook,
    usualMs,
    unticked: [],
    skipped: [],
    heldBack: [],
    awaitingApproval: store.tasks
      .waiting()
      .filter((task) => needsPerson(task) && (overQueue || task.loopId === loop.id)).length,
    ended: loop.open.filter((id) => {
      const task = store.tasks.get(id);
      return task && (task.endedAt || needsPerson(task));
    }),
  });
  if (store.dependencies.anyReady(scope)) return { ...known(), result: "waiting" };

  // Each pass builds on the last, so the next cannot start while that waits for approval.
  if (loop.source.kind === "repeat" && known().awaitingApproval > 0) return { ...known(), result: "dry" };

  const { candidates, unended = [], ...found } = await readSource(project, loop, runId);
  if (found.passedOver?.length && loop.outlook.passedOver.length === 0)
    for (const warning of found.passedOver) health.warn(warning);
  if (candidates.length > 0) {
    const holds = peek || tooLateToStart({ ...loop, outlook: known() }, Date.now());
    if (!holds) await enqueue(project, loop, candidates);
    return { ...known(), ...found, result: holds ? "waiting" : "queued" };
  }

  // The loop waits for a queued task only if that can start without a person's doing anything.
  const shared = overQueue && queues.fleet ? await queues.fleet.heldBack() : [];
  const stuck = [...store.dependencies.heldBack(scope), ...shared];
  const now = known();
  const queued = overQueue ? queues.counts().pending : store.dependencies.countQueued(scope);
  const awaitingApproval = now.awaitingApproval + unended.filter(needsPerson).length;
  const more = queued + unended.length > stuck.length + awaitingApproval;
  const heldBack = [...(found.heldBack ?? []), ...stuck];
  return { ...now, ...found, heldBack, awaitingApproval, result: more ? "waiting" : "dry" };
}

function needsPerson({ status, facts }: TaskRecord): boolean {
  return status === "queued" && facts?.waiting?.until === null;
}

async function enqueue(project: EffectDependencies, loop: LoopFacts, candidates: Candidate[]): Promise<void> {
  const { store, environments, queues } = project;
  const { caller } = environments.given(loop.id);
  for (const { id, request: own, subject, priority, env: extra } of candidates) {
    // A task carries its loop's settings, so that it can be retried by hand once the loop is over.
    const request = { ...workOfLoop(loop.request), ...own };
    const task = queuedTask(project, {
      id,
      request,
      env: { caller, extra },
      subject,
      priority,
      loopId: loop.id,
      defaults: loop.defaults,
    });
    environments.keep(id, { caller, extra });
    if (await queues.local.add(task))
      store.journal.append({ event: "task", taskId: id, status: "queued", title: task.title });
    else command(store, id, { type: "takeUp" }, task);
  }
  for (const { id } of candidates) await environments.sync(id);
}
