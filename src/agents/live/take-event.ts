// What each of an agent's events means for the conversation.

import type { AgentEvent } from "../events.ts";
import type { Exchange } from "./exchange.ts";

const MOST_REQUESTS = 32;
const MOST_CALLS = 16;
const LONGEST_REQUEST = 64_000;
const STAR = 0x2a;
const NOBODY_TO_ASK = "Nobody is there to answer or to approve. Go on without it, or say what you need.";

type Event<Type> = Extract<AgentEvent, { type: Type }>;

export function takeEvent(exchange: Exchange, event: AgentEvent): void {
  const { draft } = exchange;
  if (event.type === "unsupported") exchange.write(event.refusal);
  else if (event.type === "waiting") takeRequest(exchange, event);
  else if (event.type === "answered") draft.requests = draft.requests.filter(({ id }) => id !== event.id);
  else if (draft.phase === "opening") takeWhileOpening(exchange, event);
  else if (draft.phase !== "failed" && draft.phase !== "new") takeInSession(exchange, event);
}

function takeWhileOpening(exchange: Exchange, event: AgentEvent): void {
  const { draft } = exchange;
  if (event.type === "turn-end") draft.phase = "failed";
  if (event.type === "handshake") draft.cancelErasesTurn = event.cancelErasesTurn === true;
  if (event.type === "ready") draft.session = event.session ?? draft.session;
  if (event.type === "handshake" || event.type === "ready") exchange.open(event);
}

function takeInSession(exchange: Exchange, event: AgentEvent): void {
  const { draft, protocol } = exchange;
  const beginTurn = () => {
    if (draft.phase === "idle" || draft.phase === "starting") draft.phase = "running";
  };
  const modelGoesOn = () => {
    if (draft.phase === "running") draft.outbox = draft.outbox.filter((note) => !note.onlyIfStopped || note.wireId);
  };
  switch (event.type) {
    case "turn":
      draft.turn = event.id ?? draft.turn;
      if (!protocol.silentTurnStart) beginTurn();
      break;
    case "accepted":
    case "rejected":
      takeResponse(exchange, event);
      break;
    case "receipt":
      if (takeReceipt(exchange, event)) beginTurn();
      break;
    case "text":
    case "thinking":
      modelGoesOn();
      break;
    case "tool-start":
      modelGoesOn();
      draft.calls = [...draft.calls, { id: event.id, detail: event.detail && capped(event.detail) }].slice(-MOST_CALLS);
      break;
    case "tool-end":
      draft.calls = draft.calls.filter(({ id }) => id !== event.id);
      draft.requests = draft.requests.filter(({ callId }) => callId !== event.id);
      break;
    case "background":
      // A background task's end brings a turn, in which the agent hears of it.
      if (event.tasks < draft.backgroundTasks && draft.phase === "idle") draft.phase = "starting";
      draft.backgroundTasks = event.tasks;
      break;
    case "wake-up":
      if (!event.pending) beginTurn();
      draft.wakeUp = event.pending;
      break;
    case "interrupted":
      draft.interrupted = true;
      break;
    case "turn-end":
      endTurn(exchange, event.id);
      break;
  }
}

function takeRequest(exchange: Exchange, { id, callId, request: given }: Event<"waiting">): void {
  const { draft, protocol } = exchange;
  if (!given || id === undefined || draft.requests.some((open) => open.id === id)) return;
  const text = draft.calls.find((call) => call.id === callId)?.detail ?? capped(given.text);
  const request = { ...given, id, callId, text };
  if (draft.phase === "interrupting") exchange.answer(request, null);
  else if (protocol.permits?.(request, draft.setup)) exchange.answer(request, { kind: "allow" });
  else if (draft.setup.ask && draft.requests.length < MOST_REQUESTS) draft.requests = [...draft.requests, request];
  else exchange.answer(request, { kind: "deny", reason: NOBODY_TO_ASK });
}

function takeResponse(exchange: Exchange, event: Event<"accepted" | "rejected">): void {
  const { draft } = exchange;
  const message = draft.outbox.find(({ wireId }) => wireId === event.id);
  if (!message) return;
  const noTurn = draft.phase === "starting" || draft.phase === "idle";
  if (event.type === "rejected" && !noTurn) {
    Object.assign(message, { wireId: undefined, afterTurn: true });
  } else if (event.type === "rejected" || event.handled) {
    exchange.settle(message, event.type === "rejected" ? "held" : "seen");
    if (!noTurn) return;
    draft.phase = "idle";
    exchange.events.push({ type: "result", fault: event.type === "rejected" ? event.fault : null });
  } else {
    message.accepted = { turn: event.turn, startsTurn: event.startsTurn };
  }
}

/** Returns whether the receipt was for a message of ours. */
function takeReceipt(exchange: Exchange, { id, text }: Event<"receipt">): boolean {
  const { draft, protocol } = exchange;
  const written = draft.outbox.filter(({ wireId }) => wireId);
  // An echo is another text altogether if a template was expanded.
  const message =
    text === undefined
      ? written.find(({ wireId }) => wireId === id)
      : (written.find((sent) => echoes(text, protocol.echo?.(sent) ?? "")) ??
        written.find((sent) => sent.accepted?.startsTurn));
  if (message) exchange.settle(message, "seen");
  return message !== undefined;
}

/** Secrets in the echo have been masked, with a star for each byte. */
function echoes(echo: string, sent: string): boolean {
  const [heard, said] = [Buffer.from(echo), Buffer.from(sent)];
  return heard.length === said.length && heard.every((byte, at) => byte === said[at] || byte === STAR);
}

function endTurn(exchange: Exchange, turn: string | undefined): void {
  const { draft, protocol } = exchange;
  const { interrupted } = draft;
  for (const message of draft.outbox) {
    const { wireId, accepted } = message;
    const ofThisTurn = protocol.silentTurnStart ? wireId : accepted && accepted.turn === turn;
    if (!ofThisTurn) continue;
    // The turn has ended without a receipt. Only a message that is known to have been discarded is sent again.
    if (!interrupted) exchange.settle(message, "written");
    else if (protocol.interruptDropsQueue) Object.assign(message, { wireId: undefined, accepted: undefined });
  }
  if (interrupted && protocol.afterInterrupt) exchange.write(protocol.afterInterrupt(draft));
  // A sub-agent in the background may still be waiting for its answer.
  if (draft.backgroundTasks === 0) draft.requests = [];
  Object.assign(draft, { phase: "idle", turn: undefined, calls: [], interrupted: false });
}

function capped(text: string): string {
  const rest = text.length - LONGEST_REQUEST;
  return rest > 0 ? `${text.slice(0, LONGEST_REQUEST)}… and ${rest} more characters` : text;
}
