import { assign, not } from "xstate";
import { announceAttempt, CANNOT_STEER, setFacts, taskInput, tellDriver, withFacts } from "../actions.ts";
import type { PostMortem } from "../effects.ts";
import { hasGates } from "../job.ts";
import { failedAs } from "../record.ts";
import { takenOver } from "../resting.ts";
import { chargeRetry, countFreeRetry, waitsForAgent } from "../retries.ts";
import { type TaskContext, taskSetup } from "../setup.ts";

/** An order to stop becomes the task's ending. A stop for spend leaves alone work that is finished, or has failed. */
const endIfStopped = taskSetup.assign(({ context }) => {
  const { stop, ending, work } = context.facts;
  if (!stop || (stop.reason === "cost" && (ending || work))) return {};
  return withFacts(context, { ending: failedAs(stop.reason, stop.detail, stop.cause) });
});

function takePostMortem(context: TaskContext, postMortem: PostMortem) {
  const { feedback, session, savedRef } = postMortem;
  const savedRefs = [...new Set([...context.facts.savedRefs, ...(savedRef ? [savedRef] : [])])];
  return { postMortem, ...withFacts(context, { feedback, session, savedRefs }) };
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

const countWait = taskSetup.assign(({ context }) =>
  withFacts(context, countFreeRetry(context.facts, context.postMortem?.interruption?.cause ?? "limit")),
);

const countRetry = taskSetup.assign(({ context }) =>
  withFacts(context, chargeRetry(context, context.environment, context.postMortem?.lostMs)),
);

/** Work that has no gate to pass is not the person's to hand in, so a retry goes on with the agent. */
const handOver = taskSetup.assign(({ context: { job, facts } }) => {
  const taken = takenOver({ ...facts, ending: failedAs("cancelled", "a person took it over") });
  return { facts: hasGates(job) ? taken : { ...taken, work: null } };
});

/** Follows a failure, a stop, or a message that came too late for the attempt. The task goes on, or it ends. */
export const recovering = taskSetup.createStateConfig({
  id: "recovering",
  meta: { stage: "recovering" },
  initial: "starting",
  states: {
    starting: { always: [{ guard: "wasTakenOver", target: "takenOver" }, { target: "postMortem" }] },
    postMortem: {
      description: "Uncommitted work is saved to a ref, and the failure is read for the next attempt.",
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
        { guard: "waitsForAgent", target: "#working", actions: countWait },
        { guard: "messageWaits", target: "#working", actions: setFacts({ work: null }) },
        // It came here only for a message, which a stop for spend has since ruled out.
        { guard: not("failed"), target: "#collecting" },
        { guard: "mayRetry", target: "#working", actions: countRetry },
        { target: "#closing" },
      ],
    },
    takenOver: {
      description: "A person works in the task's workspace. The task keeps its slot until they leave.",
      meta: { phase: "paused" },
      tags: "takenOver",
      entry: handOver,
      always: { guard: "draining", target: "#closing" },
      invoke: { id: "takeover", src: "takeover", input: taskInput, onDone: "#closing" },
      // A stop gives up the slot. The person's session is not ours to end, so a cancel is refused.
      on: { ...CANNOT_STEER, stop: "#closing" },
    },
  },
});
