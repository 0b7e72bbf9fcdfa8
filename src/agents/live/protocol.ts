import { type Adapter, asJson, type Json, list, str } from "../adapter.ts";
import type { AgentEvent, Fault, LiveRequest } from "../events.ts";
import type { Profile } from "../profile.ts";
import type { Answer } from "./types.ts";

/** What a session is opened with. */
export interface Setup extends Pick<Profile, "model" | "permissions" | "sandboxed"> {
  cwd: string;
  resume?: string;
  ask: boolean;
}

/** The agent's own ids for its session and its present turn. */
export interface Address {
  session?: string;
  turn?: string;
}

/** `starting`: a message has been written, and its turn has not begun. `failed`: no session could be opened. */
export type Phase = "new" | "opening" | "idle" | "starting" | "running" | "interrupting" | "failed";

/** One step of opening a session: what to write, and whether messages may follow it. */
export type Opening = { write: Json[]; open?: boolean } | { failure: string };

/** How one CLI is run as a live session. Like an adapter, it is pure and keeps no state. */
export interface Protocol extends Pick<Adapter, "args" | "parse" | "parseLog"> {
  byDefault: boolean;
  /** The oldest release that is known to speak it as it is read here. Null if any will do. */
  leastVersion: string | null;
  /** Whether the agent goes on with its turn when a tool's processes are killed. */
  survivesEndingTool: boolean;
  /** When a message may be written, besides between turns. */
  takesMessages: Phase[];
  /** Set if the agent announces no turn, so that one is taken to begin as its message is written. */
  silentTurnStart?: boolean;
  /** Set if an interrupt discards the messages that the agent had queued. */
  interruptDropsQueue?: boolean;
  /** Set if a denial can tell the model why. */
  deniesWithReason?: boolean;

  /** Called at the start with no event, and then for each answer to the handshake. */
  open(setup: Setup, event?: Extract<AgentEvent, { type: "handshake" | "ready" }>): Opening;
  /** `literal`: the text must not be taken for one of the CLI's own commands. */
  message(message: { id: string; text: string; literal: boolean }, to: Address): Json;
  /** The text that the agent's receipt will echo, if receipts have no ids. */
  echo?(message: { text: string; literal: boolean }): string;
  interrupt(id: string, to: Address): Json;
  afterInterrupt?(to: Address): Json;
  /** A null `answer` cancels the request. */
  answer(request: LiveRequest, answer: Answer | null): Json;
  /** Whether the user's `permissions` allow the call already. */
  permits?(request: LiveRequest, setup: Setup): boolean;
}

/** Keeps a message that starts with a slash from being run as one of the CLI's commands. */
export function asText(text: string): string {
  return /^\s*\//.test(text) ? `Message: ${text}` : text;
}

/** What a person said to a question. */
export function wordsOf(answer: Exclude<Answer, { kind: "deny" }>): string {
  return answer.kind === "text" ? answer.text : "Yes";
}

/** A question with its choices, for people to read. */
export function questionText(question: string, choices: (string | undefined)[]): string {
  return choices.length > 0 ? `${question} (${choices.join(" / ")})` : question;
}

/** A line for each of a tool's `questions`, in the shape that claude and codex share. */
export function questionsText(questions: unknown): string {
  const labels = (options: unknown) => list(options).map(({ label }) => str(label));
  const lines = list(questions).map(({ question, options }) => questionText(str(question) ?? "", labels(options)));
  return lines.join("\n");
}

/** An error after which the agent only waits. */
export function failedTurn(fault: Fault): AgentEvent[] {
  return [{ type: "result", fault }, { type: "turn-end" }];
}

/** How unwedge names itself in a handshake. The version is that of its side of the protocols. */
export const CLIENT = { name: "unwedge", version: "1" };

/** A JSON-RPC id may be a number. */
export function idText(id: unknown): string {
  return str(id) ?? asJson(id);
}

/** JSON-RPC's answer to a method that the receiver does not have. */
export function methodNotFound({ id, method }: Json): Json {
  return { id, error: { code: -32601, message: `unwedge does not implement ${asJson(method)}` } };
}
