// Our side of a live session. Every function is pure: the worker stores the conversation, and writes the lines.

import type { AgentEvent } from "../events.ts";
import type { Profile } from "../profile.ts";
import { Exchange, type Step } from "./exchange.ts";
import type { Conversation } from "./state.ts";
import { takeEvent } from "./take-event.ts";
import { seenFrom } from "./threads.ts";
import type { Delivery, LiveInput, OpenRequest } from "./types.ts";

export { canInterrupt, type Step } from "./exchange.ts";
export { asText } from "./protocol.ts";
export { isLive, liveSupport, survivesEndingTool } from "./protocols.ts";
export type { Conversation } from "./state.ts";

interface Options {
  profile: Profile;
  cwd: string;
  /** The session to go on with. */
  resume?: string;
  /** Whether requests are held for a person. If not, they are denied at once. */
  ask: boolean;
}

export function newConversation({ profile, cwd, resume, ask }: Options): Conversation {
  const { dialect, model, permissions, sandboxed, name } = profile;
  if (!dialect.like) throw new Error(`${name} is a plain command, which has no live session`);
  return {
    like: dialect.like,
    setup: { cwd, resume, ask, model, permissions, sandboxed },
    phase: "new",
    seed: "",
    serial: 0,
    outbox: [],
    settled: [],
    requests: [],
    calls: [],
    backgroundTasks: 0,
    wakeUp: false,
    cancelErasesTurn: false,
    interrupted: false,
  };
}

/**
 * A message that came before, and an answer to a request that is not open, change nothing. The id of `start` must differ
 * from run to run, since claude ignores a message whose id its session has had.
 */
export function say(conversation: Conversation, input: LiveInput): Step {
  const exchange = new Exchange(conversation);
  const { draft } = exchange;
  if (input.type === "answer") {
    const request = draft.requests.find(({ id }) => id === input.requestId);
    if (request) exchange.answer(request, input.answer);
    return exchange.finish(false);
  }
  const { id, text } = input;
  if (Object.hasOwn(deliveries(conversation), id)) return exchange.finish(false);
  if (input.type === "start" && draft.phase === "new") {
    draft.seed = id;
    draft.outbox.unshift({ id, text, literal: false });
    exchange.open();
    return exchange.finish(false);
  }
  draft.outbox.push({ id, text, literal: true, interrupt: input.type === "message" && input.interrupt });
  return exchange.finish(draft.phase === "idle" || draft.phase === "starting");
}

/** Takes one read of the agent's output. */
export function hear(conversation: Conversation, events: AgentEvent[]): Step {
  const exchange = new Exchange(conversation);
  let turnEnded = false;
  for (const heard of events) {
    const event = seenFrom(exchange.draft.session, heard);
    if (event) takeEvent(exchange, event);
    turnEnded ||= event?.type === "turn-end";
  }
  return exchange.finish(turnEnded);
}

/** By message id. When the process has ended, `held` means not sent, and `written` means that its fate is unknown. */
export function deliveries({ outbox, settled }: Conversation): Record<string, Delivery> {
  return Object.fromEntries([
    ...settled.map(({ id, delivery }) => [id, delivery]),
    ...outbox.flatMap(({ id, wireId }) => (id === undefined ? [] : [[id, wireId ? "written" : "held"]])),
  ]);
}

export function openRequests({ requests }: Conversation): OpenRequest[] {
  return requests.map(({ id, kind, text }) => ({ id, kind, text }));
}

/**
 * Whether stdin may be closed: the turn has ended and nothing is open, or no session could be opened. What the agent has
 * left in the background is waited for only until it has given its status.
 */
export function isFinished(conversation: Conversation, hasReported = false): boolean {
  const { phase, outbox, requests, backgroundTasks, wakeUp } = conversation;
  const awaitsBackground = !hasReported && (backgroundTasks > 0 || wakeUp);
  return phase === "failed" || (phase === "idle" && outbox.length + requests.length === 0 && !awaitsBackground);
}
