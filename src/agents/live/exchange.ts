import { createHash } from "node:crypto";
import type { Json } from "../adapter.ts";
import type { AgentEvent } from "../events.ts";
import type { Protocol } from "./protocol.ts";
import { protocolOf } from "./protocols.ts";
import type { Conversation, Message } from "./state.ts";
import type { Answer, Delivery } from "./types.ts";

const MOST_SETTLED = 500;

export interface Step {
  conversation: Conversation;
  /** To be written to the agent's stdin, in order. They have no newlines. */
  lines: string[];
  /** What the run's progress must know and the agent's output does not show. They follow the events that were heard. */
  events: AgentEvent[];
}

type Request = Conversation["requests"][number];

/** One step of a conversation: a draft that is changed in place, and what has been written meanwhile. */
export class Exchange {
  readonly draft: Conversation;
  readonly protocol: Protocol;
  readonly events: AgentEvent[] = [];
  readonly #lines: string[] = [];

  constructor(before: Conversation) {
    this.draft = { ...before, outbox: before.outbox.map((message) => ({ ...message })) };
    const protocol = protocolOf({ like: before.like, live: true });
    if (!protocol) throw new Error(`${before.like} has no live mode`);
    this.protocol = protocol;
  }

  write(...messages: Json[]): void {
    this.#lines.push(...messages.map((message) => JSON.stringify(message)));
  }

  /** Takes the next step of the handshake. */
  open(event?: Parameters<Protocol["open"]>[1]): void {
    const step = this.protocol.open(this.draft.setup, event);
    if ("failure" in step) {
      this.draft.phase = "failed";
      this.events.push({ type: "result", fault: { reason: "exit", message: step.failure } });
      return;
    }
    this.write(...step.write);
    this.draft.phase = step.open ? "idle" : "opening";
  }

  /** Takes a message out of the outbox for good. */
  settle(message: Message, delivery: Delivery): void {
    const { draft } = this;
    draft.outbox = draft.outbox.filter((other) => other !== message);
    if (message.id !== undefined) draft.settled = [...draft.settled, { id: message.id, delivery }].slice(-MOST_SETTLED);
  }

  /** A null `answer` cancels the request. */
  answer(request: Request, answer: Answer | null): void {
    const { draft, protocol } = this;
    const { id, callId, kind, text } = request;
    draft.requests = draft.requests.filter((open) => open.id !== id);
    const refused = answer?.kind === "deny" || (answer?.kind === "text" && kind === "permission");
    if (refused) {
      const byPerson = answer.kind === "text" || answer.byPerson;
      this.events.push({ type: "denied", call: text, callId, ...(byPerson && { byPerson }) });
      this.#explain(answer);
    }
    this.write(protocol.answer(request, answer));
    this.events.push({ type: "answered", id });
  }

  /** Sends what can be sent now, and returns the step. `mayVoidResult`: a turn has ended, or a message has come. */
  finish(mayVoidResult: boolean): Step {
    const { draft } = this;
    if (draft.outbox.some(({ interrupt }) => interrupt)) this.#interrupt();
    this.#sendHeld();
    if (mayVoidResult && draft.phase !== "failed" && draft.outbox.length > 0)
      this.events.push({ type: "message-pending" });
    return { conversation: draft, lines: this.#lines, events: this.events };
  }

  /** Tells the model why it was refused, if the denial itself cannot. The note goes first, to be read at the next step. */
  #explain(answer: Exclude<Answer, { kind: "allow" }>): void {
    const { draft, protocol } = this;
    const steers = protocol.takesMessages.includes("running");
    if (protocol.deniesWithReason || (steers && !draft.setup.ask)) return;
    const why = answer.kind === "deny" ? answer.reason : `The user said: ${answer.text}`;
    // opencode ends its turn at a denial, as if the task were done.
    const onlyIfStopped = !steers && answer.kind === "deny";
    const text = `Your last request was denied. ${why}`;
    if (draft.outbox.some((note) => note.text === text && !note.wireId)) return;
    draft.outbox.push({ text, literal: true, onlyIfStopped });
    this.#sendHeld();
  }

  #interrupt(): void {
    const { draft, protocol } = this;
    // A turn that is about to begin is interrupted once it has.
    if (draft.phase === "starting" && draft.outbox.some(({ wireId }) => wireId)) return;
    for (const message of draft.outbox) message.interrupt = undefined;
    if (!canInterrupt(draft)) return;
    this.write(protocol.interrupt(`stop-${++draft.serial}`, draft));
    draft.phase = "interrupting";
    // Some agents do not end a turn while a request is open.
    for (const request of draft.requests) this.answer(request, null);
  }

  #sendHeld(): void {
    const { draft, protocol } = this;
    for (const message of draft.outbox) {
      if (message.wireId) continue;
      const steers = protocol.takesMessages.includes(draft.phase) && !message.afterTurn && !message.interrupt;
      if (draft.phase !== "idle" && !steers) return;
      message.wireId = uuidOf(`${draft.seed} ${++draft.serial}`);
      this.write(protocol.message({ ...message, id: message.wireId }, draft));
      if (draft.phase === "idle") draft.phase = protocol.silentTurnStart ? "running" : "starting";
    }
  }
}

/** False where an interrupt would make the agent forget its turn, and where there is no turn to interrupt. */
export function canInterrupt({ phase, cancelErasesTurn, calls, requests }: Conversation): boolean {
  return phase === "running" && (!cancelErasesTurn || calls.length + requests.length > 0);
}

function uuidOf(seed: string): string {
  const hex = createHash("sha256").update(seed).digest("hex");
  return hex.replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, "$1-$2-4$3-8$4-$5");
}
