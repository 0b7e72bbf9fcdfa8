import type { AnyMachineSnapshot, DoneActorEvent } from "xstate";
import { or } from "xstate";
import { innermostMeta } from "../../meta.ts";
import { failAs, taskInput, withFacts } from "../actions.ts";
import type { TaskFacts } from "../facts.ts";
import type { ForgeNews } from "../pull-request.ts";
import { nextLook } from "../pull-request.ts";
import type { IterationContext, IterationMeta } from "../setup.ts";
import { iterationSetup } from "../setup.ts";

const newsIn = (event: unknown) => (event as DoneActorEvent<ForgeNews>).output;

const newsIs = (result: ForgeNews["result"]) =>
  ({ type: "newsIs", params: ({ event }: { event: unknown }) => ({ news: newsIn(event), result }) }) as const;

const takeNews = iterationSetup.enqueueActions(({ context, event, enqueue }) => {
  const { job, facts, sources } = context;
  const news = newsIn(event);
  const { pullRequest = facts.pullRequest, warning } = news;
  const change: Partial<TaskFacts> = {
    pullRequest,
    warnings: warning ? [...facts.warnings, warning] : facts.warnings,
    forgeDownSince: news.result === "unavailable" ? (facts.forgeDownSince ?? sources.time.epoch()) : null,
  };
  if (news.result === "ended") {
    // A retry of a task that has succeeded then only looks again, for reviews that have come since.
    const finished = facts.finished || news.ending.status === "succeeded";
    Object.assign(change, { ending: news.ending, note: news.note ?? null, finished });
  }
  enqueue.assign(withFacts(context, change));
  if (news.result === "unavailable" && facts.forgeDownSince === null)
    enqueue({ type: "record", params: { event: "warning", taskId: job.id, detail: `It waits, since ${news.detail}` } });
  if (news.result === "pushed" && pullRequest)
    enqueue({ type: "record", params: { event: "pull-request", taskId: job.id, url: pullRequest.url } });
});

/** Sets when the task is next claimed, and the state that it then goes on from. */
const waitFor = (resume: "publish" | "checks") =>
  iterationSetup.assign(({ context, event }) => {
    const { forgeDownSince, pullRequest } = context.facts;
    const news = newsIn(event);
    const now = context.sources.time.epoch();
    const allowedAt = (news.result === "unavailable" && news.until) || 0;
    const until = Math.max(allowedAt, nextLook(now, forgeDownSince ?? pullRequest?.since ?? now));
    return withFacts(context, { waiting: { for: "checks", until, resume } });
  });

/** The queue announces neither the start nor the end of a look at the forge, since there are many. */
const announce = (status: "queued" | "running") =>
  iterationSetup.enqueueActions(({ context: { job }, enqueue }) =>
    enqueue({ type: "record", params: { event: "task", taskId: job.id, title: job.title, status } }),
  );

const interrupted = or(["stoppedNotForCost", "messageWaits"]);

/** Pushes the work and sees its pull request's checks through. Between two looks, the task waits in its queue. */
export const pullRequest = iterationSetup.createStateConfig({
  initial: "publishing",
  states: {
    publishing: {
      id: "publish",
      description: "The branch is pushed, and its pull request is found or opened.",
      meta: { resume: "publish" },
      invoke: {
        id: "publish",
        src: "publish",
        input: taskInput,
        onDone: [
          { guard: newsIs("ended"), target: "ended", actions: takeNews },
          { guard: interrupted, target: "#postMortem", actions: takeNews },
          { guard: newsIs("behind"), target: "#inspect", actions: takeNews },
          { guard: newsIs("pushed"), target: "#releasing", actions: [takeNews, waitFor("checks"), announce("queued")] },
          { guard: "forgeWasDown", target: "#releasing", actions: [takeNews, waitFor("publish")] },
          { target: "#releasing", actions: [takeNews, waitFor("publish"), announce("queued")] },
        ],
        onError: failAs("land"),
      },
    },
    watching: {
      id: "checks",
      description: "One look at its checks and reviews.",
      meta: { resume: "checks" },
      invoke: {
        id: "watch",
        src: "watch",
        input: taskInput,
        onDone: [
          { guard: newsIs("ended"), target: "ended", actions: takeNews },
          { guard: interrupted, target: "#postMortem", actions: [takeNews, announce("running")] },
          { guard: newsIs("behind"), target: "#inspect", actions: [takeNews, announce("running")] },
          { target: "#releasing", actions: [takeNews, waitFor("checks")] },
        ],
        onError: failAs("land"),
      },
    },
    ended: {
      always: [
        { guard: or(["failed", "messageWaits"]), target: "#postMortem", actions: announce("running") },
        { target: "#closing" },
      ],
    },
  },
});

/** Whether an iteration was started only to ask the forge again, and has so far learnt nothing new. */
export function isOnlyLooking(iteration: AnyMachineSnapshot): boolean {
  const { startAt, facts }: IterationContext = iteration.context;
  const resume = facts.waiting?.resume ?? innermostMeta<IterationMeta>(iteration).resume;
  return resume === startAt && (startAt === "checks" || startAt === "publish");
}
