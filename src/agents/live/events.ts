import type { Json } from "../adapter.ts";
import type { Fault, ToolCall } from "../events.ts";
import type { OpenRequest } from "./types.ts";

/** The events that only a live session has. A message's `id` is the one that it was given on the wire. */
export type LiveEvent =
  /** The agent has answered `initialize`. Until `ready`, its output is a resumed session's history. */
  | { type: "handshake"; resumable?: boolean; cancelErasesTurn?: boolean }
  /**
   * The session is open. `modelOption` names the setting that chooses its model; null means ACP's older method.
   * `historyFollows`: the history goes on until the first turn.
   */
  | { type: "ready"; session?: string; modelOption?: string | null; historyFollows?: boolean }
  /** The agent has queued a message, in the turn with the id `turn` if it says. `handled`: an extension took it. */
  | { type: "accepted"; id: string; turn?: string; startsTurn?: boolean; handled?: boolean }
  /** A message has entered the model's context. An agent that gives no `id` echoes the `text`. */
  | { type: "receipt"; id?: string; text?: string }
  | { type: "rejected"; id: string; fault: Fault }
  /** A request that unwedge does not implement. The agent waits until it gets `refusal`. */
  | { type: "unsupported"; refusal: Json }
  /** A call's arguments, from an agent that announces the call before it knows them. */
  | { type: "tool-update"; id: string; call: ToolCall }
  /** The turn was cut short on request, so it has no result. */
  | { type: "interrupted" }
  /** The agent waits for its next message. */
  | { type: "turn-end"; id?: string }
  /** From the conversation, not the agent: a message still waits, so the last result was not the run's. */
  | { type: "message-pending" };

/** A request that can be answered on stdin. */
export interface LiveRequest extends Omit<OpenRequest, "id"> {
  /** What the protocol needs to word its answer. */
  wire: Json;
  /** What the call does, from an agent that leaves it to its client to apply `permissions`. */
  effect?: { kind: string; paths: string[] };
}
