import { assertEvent } from "xstate";
import { liveWorker, runsWorker, tellDriver, withFacts } from "../actions.ts";
import { attemptOf } from "../assignments.ts";
import { addToPrompt } from "../messages.ts";
import { iterationSetup } from "../setup.ts";

const worker = runsWorker(attemptOf, "attempted");

const countAttempt = iterationSetup.assign(({ context }) => {
  const { attempt, runId } = context.facts;
  if (context.adopted) return {};
  return {
    ...withFacts(context, { attempt: attempt + 1, attemptRunId: runId, committed: false, finished: false, passed: [] }),
    messages: addToPrompt(context.messages, runId),
  };
});

/** A live run is given the message. Any other gets it with the next attempt's prompt, which an interrupt brings forward. */
const passMessage = iterationSetup.enqueueActions(({ context, event, enqueue, self }) => {
  assertEvent(event, "tell");
  const { message, interrupt } = event;
  const said = { type: "tell", id: message.id, text: message.text, interrupt };
  const heard = liveWorker(self)?.getSnapshot().can(said);
  enqueue.assign({ messages: [...context.messages, heard ? { ...message, runId: context.facts.runId } : message] });
  if (heard) enqueue.sendTo("worker", said);
  else if (interrupt && !context.facts.live)
    enqueue.sendTo("worker", {
      type: "stop",
      stop: { reason: "cancelled", detail: "it was interrupted for a message" },
    });
});

/** The agent, or the plain command, at work. */
export const attempt = iterationSetup.createStateConfig({
  id: "task",
  meta: { phase: "task", resume: "task" },
  entry: [worker.entry, countAttempt],
  invoke: worker.invoke,
  on: {
    ...worker.on,
    tell: { actions: passMessage },
    answered: { actions: tellDriver(() => ({ type: "trial.passed" })) },
    spent: { actions: tellDriver(() => ({ type: "spent" })) },
  },
});
