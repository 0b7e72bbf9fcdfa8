import type { Feed, FeedInput } from "../../machines/loop/effects.ts";
import { workOfLoop } from "../../settings/loop.ts";
import { queuedTask } from "../jobs.ts";
import { readSource } from "../sources.ts";
import type { EffectDependencies } from "./index.ts";

/** Moves a loop's next tasks from its source to the queue. */
export async function feed(project: EffectDependencies, { loop, runId, peek }: FeedInput): Promise<Feed> {
  const { store, environments, queues } = project;
  const overQueue = loop.source.kind === "queue";
  const waiting = store.tasks.waiting().filter(({ loopId }) => overQueue || loopId === loop.id);
  const awaitingApproval = waiting.filter(({ facts }) => facts?.waiting?.until === null).length;
  const nothing = { unticked: [], skipped: [], awaitingApproval };
  if (overQueue) return { ...nothing, result: queues.counts().pending > awaitingApproval ? "waiting" : "dry" };
  if (store.tasks.list({ loopId: loop.id, status: "queued", limit: waiting.length + 1 }).length > waiting.length)
    return { ...nothing, result: "waiting" };

  const { candidates, ...found } = { ...nothing, ...(await readSource(project, loop, runId)) };
  if (candidates.length === 0) return { ...found, result: "dry" };
  if (peek) return { ...found, result: "waiting" };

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
    if ((await queues.local.add(task)) || queues.local.requeueAs(task))
      store.journal.append({ event: "task", taskId: id, status: "queued", title: task.title });
  }
  for (const { id } of candidates) await environments.sync(id);
  return { ...found, result: "queued" };
}
