import type { DoneActorEvent } from "xstate";
import { or } from "xstate";
import type { Landing } from "../../../workspace/model.ts";
import { acquireLock, failAs, succeed, taskInput, withFacts } from "../actions.ts";
import { failedAs } from "../record.ts";
import { taskSetup } from "../setup.ts";
import { pullRequest } from "./pull-request.ts";

const landingIn = (event: unknown) => (event as DoneActorEvent<Landing>).output;

const resultIs = (wanted: Landing["result"]) =>
  ({ type: "resultIs", params: ({ event }: { event: unknown }) => ({ ...landingIn(event), wanted }) }) as const;

const takeLanding = taskSetup.assign(({ context, event }) => {
  const landing = landingIn(event);
  const { landings, attempt } = context.facts;
  if (landing.result === "behind") return {};
  if (landing.result !== "landed") return withFacts(context, { ending: failedAs(landing.result, landing.detail) });
  return withFacts(context, { landings: [...landings, { attempt, commit: landing.commit }] });
});

/** Moves the target branch to the work, one task at a time, and only to files that have passed the gates. */
const merge = taskSetup.createStateConfig({
  meta: { phase: "land" },
  initial: "waiting",
  states: {
    waiting: {
      description: "A task keeps its turn while it is checked again, so that nothing lands under it.",
      entry: acquireLock("landing", true),
      always: { guard: or(["mustStop", "messageWaits"]), target: "#recovering" },
      on: { "landing.granted": "merging" },
    },
    merging: {
      description: "If the target has moved, the work is only put on top of it, to be checked again.",
      on: { tell: undefined },
      invoke: {
        id: "land",
        src: "land",
        input: taskInput,
        onDone: [
          { guard: resultIs("landed"), target: "#closing", actions: [takeLanding, succeed] },
          { guard: resultIs("behind"), target: "#collecting" },
          { target: "#recovering", actions: takeLanding },
        ],
        onError: failAs("land"),
      },
    },
  },
});

/** Puts work that has passed its gates where it is to go. Work in place, or that is kept on its branch, is there. */
export const landing = taskSetup.createStateConfig({
  id: "landing",
  meta: { stage: "landing" },
  initial: "starting",
  states: {
    starting: {
      always: [
        { guard: "merges", target: "merge" },
        { guard: "awaitsChecks", target: "pullRequest.watching" },
        { guard: "opensPullRequest", target: "pullRequest" },
        { target: "#closing", actions: succeed },
      ],
    },
    merge,
    pullRequest,
  },
});
