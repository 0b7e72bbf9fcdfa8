import { assign, not } from "xstate";
import { announceAttempt, CANNOT_STEER, setFacts, taskInput, tellDriver, withFacts } from "../actions.ts";
import type { PostMortem } from "../effects.ts";
import { failedAs, hasGates, leavesFinishedWork } from "../endings.ts";
import { chargeRetry, countFreeRetry, waitsForAgent } from "../retries.ts";
import type { IterationContext } from "../setup.ts";
import { iterationSetup } from "../setup.ts";

/** An order to stop becomes the task's ending. A stop for spend leaves an ending that the task had come to by itself. */
const endIfStopped = iterationSetup.assign(({ context }) => {
  const { stop, ending } = context.facts;
  if (!stop || (stop.reason === "cost" && ending)) return {};
  return withFacts(context, { ending: failedAs(stop.reason, stop.detail) });
});

function takePostMortem(context: IterationContext, postMortem: PostMortem) {
  const { note, session, savedRef } = postMortem;
  const savedRefs = [...new Set([...context.facts.savedRefs, ...(savedRef ? [savedRef] : [])])];
  return { postMortem, ...withFacts(context, { note, session, savedRefs }) };
}

/** A usage limit parks the agent whatever becomes of this task. Other trouble does so only if the task waits for it. */
const parkAgent = tellDriver((context) => {
  const { agent, ending } = context.facts;
  const interruption = context.postMortem?.interruption;
  if (!interruption || (interruption.cause !== "limit" && !waitsForAgent(context, interruption))) return null;
  return { type: "interrupted", agent, detail: ending?.detail ?? "", ...interruption };
});

/** Only after `parkAgent`, or another task would start as the next trial before this one's failure had counted. */
const endTrial = tellDriver(() => ({ type: "trial.ended" }));

const countWait = iterationSetup.assign(({ context }) =>
  withFacts(context, countFreeRetry(context.facts, context.postMortem?.interruption?.cause ?? "limit")),
);

const countRetry = iterationSetup.assign(({ context }) =>
  withFacts(context, chargeRetry(context, context.sources, context.postMortem?.lostMs)),
);

const noteFinishedWork = iterationSetup.assign(({ context }) => {
  const { ending, finished, committed } = context.facts;
  // Work that was finished before this try stays so, if the try ended before the gates had judged it.
  const unjudged = finished && ["cancelled", "setup", "spawn"].includes(ending?.reason ?? "");
  const stoppedInGates = committed && ["cost", "cancelled"].includes(ending?.reason ?? "");
  const unreviewed = ending?.reason === "review" ? ending.final === true : stoppedInGates;
  return withFacts(context, { finished: unjudged || unreviewed || (ending !== null && leavesFinishedWork(ending)) });
});

/** What follows a failure, a stop, or a message that came too late for the attempt: the work is saved, and the task is tried again, handed over, or ended. */
export const recovery = iterationSetup.createStateConfig({
  initial: "postMortem",
  states: {
    postMortem: {
      id: "postMortem",
      description: "Uncommitted work is saved to a ref, and the failure is read for the next attempt.",
      meta: { resume: "postMortem" },
      entry: [endIfStopped, announceAttempt],
      invoke: {
        id: "postMortem",
        src: "postMortem",
        input: taskInput,
        onDone: {
          target: "deciding",
          actions: [assign(({ context, event }) => takePostMortem(context, event.output)), parkAgent, endTrial],
        },
      },
    },
    deciding: {
      entry: endIfStopped,
      always: [
        { guard: "leaseLost", target: "#releasing" },
        { guard: "takenOver", target: "takenOver" },
        { guard: "waitsForAgent", target: "#preflight", actions: countWait },
        { guard: "messageWaits", target: "#preflight", actions: setFacts({ finished: false }) },
        // It came here only for a message, which a stop for spend has since ruled out.
        { guard: not("failed"), target: "#gates" },
        { guard: "mayRetry", target: "backoff", actions: countRetry },
        { target: "#closing", actions: noteFinishedWork },
      ],
    },
    backoff: {
      id: "backoff",
      meta: { phase: "backoff", resume: "backoff" },
      always: [
        { guard: "stopped", target: "postMortem" },
        { guard: "draining", target: "#releasing" },
      ],
      after: { backoff: "#preflight" },
    },
    takenOver: {
      id: "takenOver",
      description: "A person works in the task's workspace. The task keeps its slot until they leave.",
      meta: { phase: "paused", resume: "takenOver" },
      entry: assign(({ context }) => withFacts(context, { finished: hasGates(context.job) })),
      always: { guard: "draining", target: "#closing" },
      invoke: { id: "takeover", src: "takeover", input: taskInput, onDone: "#closing" },
      // A stop gives up the slot. The person's session is not ours to end, so a cancel is refused.
      on: { ...CANNOT_STEER, stop: "#closing" },
    },
  },
});
