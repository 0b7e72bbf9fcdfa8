// The actions of the states of rest. They only assign, since they also run in XState's pure `transition()`.

import { assertEvent } from "xstate";
import { closedMessages } from "../messages.ts";
import { approved, cancelled, hasFinishedWork, requeued, sentBack, takenOver } from "../resting.ts";
import { taskSetup } from "../setup.ts";

const { assign } = taskSetup;

export const keepMessage = assign(({ context: { facts, messages }, event }) => {
  assertEvent(event, "tell");
  const { message, session } = event;
  return { messages: [...messages, message], facts: session === undefined ? facts : sentBack(facts, session) };
});

export const cancel = assign(({ context }) => ({ facts: cancelled(context.facts, "cancelled while it waited") }));

export const approve = assign(({ context, event }) => {
  assertEvent(event, "approve");
  return { facts: approved(context.facts, event.work) };
});

export const dismiss = assign(({ context: { facts } }) => ({
  facts: { ...facts, ending: facts.ending && { ...facts.ending, dismissed: true as const } },
}));

export const takeOver = assign(({ context }) => ({ facts: takenOver(context.facts) }));

/** Queues the task again with the work that it has. */
export const requeue = assign(({ context: { facts } }) => ({ facts: requeued(facts, facts.work) }));

/** Queues it again for its agent. */
export const reopen = assign(({ context: { facts, messages } }) => ({
  facts: requeued(facts, null),
  messages: closedMessages(messages),
}));

/** Queues it again, for its gates if its work is finished. */
export const retry = assign(({ context: { facts, messages }, event }) => {
  const keepsWork = hasFinishedWork(facts) && !(event.type === "retry" && event.redo);
  return { facts: requeued(facts, keepsWork ? facts.work : null), messages: closedMessages(messages) };
});

export const markUndone = assign(({ context: { facts }, event }) => {
  assertEvent(event, "undo");
  return { facts: { ...facts, landings: facts.landings.map((landing) => ({ undoneBy: event.by, ...landing })) } };
});
