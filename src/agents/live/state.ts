// What is stored of a live session. It is plain JSON.

import type { LiveRequest } from "../events.ts";
import type { Like } from "../names.ts";
import type { Address, Phase, Setup } from "./protocol.ts";
import type { Delivery } from "./types.ts";

export interface Conversation extends Address {
  like: Like;
  setup: Setup;
  phase: Phase;
  /** The id of the first message. The ids on the wire are derived from it. */
  seed: string;
  /** How many ids have been derived. */
  serial: number;
  /** The messages that have no receipt yet, oldest first. */
  outbox: Message[];
  /** The latest messages that have left the outbox. One that is only `written` will never have a receipt. */
  settled: { id: string; delivery: Delivery }[];
  requests: (LiveRequest & { id: string; callId?: string })[];
  /** The latest open calls, each with the `detail` of its start. */
  calls: { id: string; detail?: string }[];
  /** What may bring another turn with no message from us. */
  backgroundTasks: number;
  wakeUp: boolean;
  /** Set if the agent forgets its turn when it is interrupted during a request to the model. */
  cancelErasesTurn: boolean;
  /** Whether the present turn has been reported as interrupted. */
  interrupted: boolean;
}

export interface Message {
  /** Missing for a note of our own, which explains a denial. */
  id?: string;
  text: string;
  /** False for the first prompt, which may be a slash command as in a one-shot run. */
  literal: boolean;
  /** Set until the interrupt that it asks for has been sent. */
  interrupt?: boolean;
  /** Set if the agent refused it during a turn, so that it waits for the turn's end. */
  afterTurn?: boolean;
  /** Set for a note that is needless if the model goes on by itself. */
  onlyIfStopped?: boolean;
  /** Missing while it is held. */
  wireId?: string;
  accepted?: { turn?: string; startsTurn?: boolean };
}
