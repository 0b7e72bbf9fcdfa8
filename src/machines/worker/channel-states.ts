// The region of the worker's chart that speaks to a live agent.

import { and, assertEvent, not, stateIn } from "xstate";
import type { LiveInput } from "../../agents/live/types.ts";
import { formatDuration } from "../../text/units.ts";
import { amend, ids, save, saveAndAct } from "./actions.ts";
import { afterSaying, expiredRequests } from "./channel.ts";
import type { Channel } from "./facts.ts";
import { runTime, type WorkerContext, type WorkerEvent, workerSetup } from "./setup.ts";

const { assign, enqueueActions } = workerSetup;

/** Says these things to the agent, in order. */
export const speak = (inputs: (context: WorkerContext, event: WorkerEvent) => LiveInput[]) =>
  enqueueActions(({ context, event, enqueue }) => {
    const now = { ms: runTime(context), at: context.time.epoch() };
    const said = inputs(context, event);
    if (said.length === 0) return;
    enqueue.assign({ run: said.reduce((run, input) => afterSaying(run, input, now), context.run) });
    enqueue(saveAndAct);
    enqueue.raise({ type: "observed" });
  });

const change = (changes: (channel: Channel, context: WorkerContext, event: WorkerEvent) => Partial<Channel>) =>
  assign(({ context, event }) => {
    const { channel } = context.run;
    return amend(context, { channel: channel && { ...channel, ...changes(channel, context, event) } });
  });

function inputOf(event: WorkerEvent) {
  assertEvent(event, "tell");
  return { type: "message", id: event.id, text: event.text, interrupt: event.interrupt } as const;
}

const hold = change(({ held }, _, event) => ({ held: [...held, inputOf(event)] }));

const sendHeld = enqueueActions(({ context, enqueue }) => {
  const held = context.run.channel?.held ?? [];
  enqueue(change(() => ({ held: [] })));
  enqueue(speak(() => held));
});

const forgetWritten = change(({ unwritten }, _, event) => {
  assertEvent(event, "wrote");
  return { unwritten: unwritten.filter(({ offset }) => offset >= event.bytes) };
});

const close = enqueueActions(({ enqueue }) => {
  enqueue(change(({ closedMs }, context) => ({ closedMs: closedMs ?? runTime(context), asked: [] })));
  enqueue(saveAndAct);
  enqueue.raise({ type: "observed" });
});

const passAnswer = enqueueActions(({ context, event, enqueue }) => {
  assertEvent(event, "answer");
  const { requestId, answer } = event;
  enqueue(speak(() => [{ type: "answer", requestId, answer }]));
  enqueue({ type: "record", params: { event: "answered", ...ids(context.run), requestId, answer: answer.kind } });
});

const denyExpired = enqueueActions(({ context, context: { run }, enqueue }) => {
  const waited = formatDuration(run.channel?.askLimit ?? 0);
  const reason = `Nobody answered within ${waited}. Go on without it, or say what you need.`;
  for (const requestId of expiredRequests(run, runTime(context))) {
    enqueue(speak(() => [{ type: "answer", requestId, answer: { kind: "deny", reason } }]));
    enqueue({ type: "record", params: { event: "answered", ...ids(run), requestId, answer: "expired" } });
  }
});

export const channel = workerSetup.createStateConfig({
  description: "The agent's stdin, in a live session.",
  initial: "one-shot",
  on: { wrote: { actions: forgetWritten } },
  states: {
    "one-shot": { always: { guard: "isLive", target: "holding" } },
    holding: {
      description: "The process is being started or adopted. Messages are kept until it is known to be there.",
      always: { guard: stateIn("#stopping"), target: "closed" },
      on: {
        tell: { guard: and([not("killOrdered"), not("stdinClosed")]), actions: [hold, save] },
        spawned: [
          { guard: "killOrdered", target: "closed" },
          { guard: "stdinClosed", target: "closed", actions: close },
          { target: "open", actions: sendHeld },
        ],
      },
    },
    open: {
      always: [
        { guard: stateIn("#stopping"), target: "closed" },
        { guard: "conversationFinished", target: "closed", actions: close },
      ],
      on: { tell: { actions: speak((_, event) => [inputOf(event)]) } },
      initial: "listening",
      states: {
        listening: { always: { guard: "hasRequests", target: "asking" } },
        asking: {
          description: "A request waits for a person. It is denied once `ask` has passed.",
          always: { guard: not("hasRequests"), target: "listening" },
          after: { ask: { target: "listening", actions: denyExpired } },
          on: { answer: { guard: "awaitsAnswer", target: "listening", actions: passAnswer } },
        },
      },
    },
    closed: { description: "Nothing more can be said: the conversation has finished, or the run is stopping." },
  },
});
