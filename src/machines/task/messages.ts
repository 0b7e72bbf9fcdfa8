// What a person has said to a task, and what has become of each message.

import type { Delivery } from "../../agents/live/types.ts";
import type { TaskMessage } from "../../contract/task.ts";
import { deliveriesOf } from "../worker/deliveries.ts";
import type { RunFacts } from "../worker/facts.ts";

export interface Message extends TaskMessage {
  /** The text with any secret masked. */
  shown: string;
  /** The run that it was given to. A message is given to one run at the most, unless that run never sent it. */
  runId: string | null;
  /** Whether it was part of that run's prompt, rather than said during the run. */
  inPrompt: boolean;
}

export function newMessage(id: string, text: string, shown: string): Message {
  return { id, text, shown, state: "queued", runId: null, inPrompt: false };
}

export function isWaiting({ state, runId }: Message): boolean {
  return state === "queued" && runId === null;
}

/** Makes the waiting messages part of a run's prompt. */
export function addToPrompt(messages: Message[], runId: string | null): Message[] {
  return messages.map((message) => (isWaiting(message) ? { ...message, runId, inPrompt: true } : message));
}

/** Reads the receipts of the messages that were given to this run. While it lives, one with no receipt is still queued. */
export function withReceipts(messages: Message[], run: RunFacts): Message[] {
  return messages.map((message) => {
    if (message.runId !== run.id || message.state !== "queued") return message;
    const delivery = message.inPrompt ? deliveryOfPrompt(run) : (deliveriesOf(run)[message.id] ?? "held");
    if (delivery === "seen") return { ...message, state: "seen" };
    if (!run.end) return message;
    // The agent may have read what was written, so that is never sent again. What was never written can be.
    return delivery === "written" ? { ...message, state: "unknown" } : { ...message, runId: null, inPrompt: false };
  });
}

/** A message as the API shows it. One that no run took before its task ended was not sent. */
export function presentMessage({ id, shown, state, runId }: Message, taskEnded: boolean): TaskMessage {
  return { id, text: shown, state: taskEnded && state === "queued" ? (runId ? "unknown" : "not-sent") : state };
}

/** For a task that is queued again: what was not delivered before it ended stays undelivered. */
export function closedMessages(messages: Message[]): Message[] {
  return messages.map((message) => ({ ...message, state: presentMessage(message, true).state }));
}

/** A prompt has no receipt but the model's answer. */
function deliveryOfPrompt({ progress, end }: RunFacts): Delivery {
  if (progress.last || progress.result?.fault === null || end?.outcome === "succeeded") return "seen";
  return end?.reason === "spawn" ? "held" : "written";
}
