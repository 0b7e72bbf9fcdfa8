import type { DoneActorEvent } from "xstate";
import { or } from "xstate";
import { failAs, taskInput, withFacts } from "../actions.ts";
import { nextLook, type PullRequestStatus } from "../pull-request.ts";
import type { TaskFacts } from "../record.ts";
import { rejected } from "../resting.ts";
import { taskSetup } from "../setup.ts";

const statusIn = (event: unknown) => (event as DoneActorEvent<PullRequestStatus>).output;

const resultIs = (wanted: PullRequestStatus["result"]) =>
  ({ type: "resultIs", params: ({ event }: { event: unknown }) => ({ ...statusIn(event), wanted }) }) as const;

const takeStatus = taskSetup.enqueueActions(({ context, event, enqueue }) => {
  const { job, environment } = context;
  const status = statusIn(event);
  const { pullRequest = context.facts.pullRequest, notice } = status;
  const { notices, forgeDownSince, work } = context.facts;
  let facts: TaskFacts = {
    ...context.facts,
    pullRequest,
    // Before a push, the work's commits may be squashed.
    work: work && status.result === "pushed" && pullRequest ? { ...work, tip: pullRequest.pushed } : work,
    notices: notice ? [...notices, notice] : notices,
    forgeDownSince: status.result === "unavailable" ? (forgeDownSince ?? environment.time.epoch()) : null,
  };
  if (status.result === "ended") {
    facts = { ...facts, ending: status.ending, feedback: { toMend: status.feedback ?? null, stopped: null } };
    if (pullRequest?.state === "closed") facts = rejected(facts, "its pull request was closed");
  }
  enqueue.assign({ facts });
  if (status.result === "unavailable" && forgeDownSince === null) {
    const detail = `It waits, since ${status.detail}`;
    enqueue({ type: "record", params: { event: "warning", taskId: job.id, detail } });
  }
  if (pullRequest && (status.result === "pushed" || pullRequest.needs !== context.facts.pullRequest?.needs)) {
    const { url, needs } = pullRequest;
    enqueue({ type: "record", params: { event: "pull-request", taskId: job.id, url, needs } });
  }
});

/** Sets when the task is next claimed. */
const waitForForge = taskSetup.assign(({ context, event }) => {
  const { forgeDownSince, pullRequest } = context.facts;
  const status = statusIn(event);
  const now = context.environment.time.epoch();
  const allowedAt = (status.result === "unavailable" && status.until) || 0;
  const until = Math.max(allowedAt, nextLook(now, forgeDownSince ?? pullRequest?.since ?? now));
  return withFacts(context, { waiting: { for: "checks", until } });
});

/** The queue announces neither the start nor the end of a look at the forge, since there are many. */
const announce = (status: "queued" | "running") =>
  taskSetup.enqueueActions(({ context: { job }, enqueue }) =>
    enqueue({ type: "record", params: { event: "task", taskId: job.id, title: job.title, status } }),
  );

const interrupted = or(["mustStop", "messageWaits"]);

/** Pushes the work and sees its pull request's checks through. Between two looks, the task waits in its queue. */
export const pullRequest = taskSetup.createStateConfig({
  initial: "publishing",
  states: {
    publishing: {
      description: "The branch is pushed, and its pull request is found or opened.",
      invoke: {
        id: "publish",
        src: "publish",
        input: taskInput,
        onDone: [
          { guard: resultIs("ended"), target: "ended", actions: takeStatus },
          { guard: interrupted, target: "#recovering", actions: takeStatus },
          { guard: resultIs("behind"), target: "#collecting", actions: takeStatus },
          { guard: resultIs("pushed"), target: "#releasing", actions: [takeStatus, waitForForge, announce("queued")] },
          { guard: "forgeWasDown", target: "#releasing", actions: [takeStatus, waitForForge] },
          { target: "#releasing", actions: [takeStatus, waitForForge, announce("queued")] },
        ],
        onError: failAs("land"),
      },
    },
    watching: {
      description: "One look at its checks and reviews.",
      invoke: {
        id: "watch",
        src: "watch",
        input: taskInput,
        onDone: [
          { guard: resultIs("ended"), target: "ended", actions: takeStatus },
          { guard: interrupted, target: "#recovering", actions: [takeStatus, announce("running")] },
          { guard: resultIs("behind"), target: "#collecting", actions: [takeStatus, announce("running")] },
          { target: "#releasing", actions: [takeStatus, waitForForge] },
        ],
        onError: failAs("land"),
      },
    },
    ended: {
      always: [
        { guard: or(["failed", "messageWaits"]), target: "#recovering", actions: announce("running") },
        { target: "#closing" },
      ],
    },
  },
});
