import type { Reason, Usage } from "../contract/run.ts";

export interface Fault {
  reason: Reason;
  message: string;
  /** `outage`: the provider is down or out of reach, so waiting helps. `overflow`: the session is too long to go on. */
  kind?: "outage" | "overflow";
}

/** All that the worker machine knows of any agent. Adapters turn lines into these, and keep no state. */
export type AgentEvent =
  | { type: "session"; id?: string; model?: string; provider?: string }
  /** The agent takes up work, so an earlier result was not its last. */
  | { type: "turn" }
  /** A piece of a message. It is empty for output that is not for reading, such as a tool call's arguments. */
  | { type: "text"; text: string }
  | { type: "thinking" }
  | { type: "message"; text: string; within?: string }
  /** Output of a plain command that counts as progress. */
  | { type: "output"; bytes: number; line?: string }
  /** `within` names the call that started the sub-agent which makes this one. */
  | { type: "tool-start"; id: string; call: ToolCall; within?: string }
  /** `call` and `durationMs` are for agents that announce no start. */
  | { type: "tool-end"; id: string; output: string; failed: boolean; call?: ToolCall; durationMs?: number }
  | { type: "tools-closed" }
  | { type: "background"; tasks: number }
  | { type: "retry"; fault: Fault }
  /** The agent gives up, whatever its result goes on to say. */
  | { type: "abort"; fault: Fault }
  | { type: "limit"; resetAt: number }
  | { type: "waiting"; prompt: string }
  | { type: "denied"; call: string }
  | UsageEvent
  | { type: "result"; fault: Fault | null; text?: string }
  | { type: "noise"; line: string }
  /** A line too long to parse. */
  | { type: "skipped" };

export interface ToolCall {
  name: string;
  /** The command, or else the arguments as JSON. */
  input: string;
}

export type UsageEvent =
  /** Final figures for work not yet reported. They replace all estimates. */
  | { type: "usage"; scope: "increment"; usage: Partial<Usage> }
  /** Figures so far for one message, or for the latest one if `message` is missing. */
  | { type: "usage"; scope: "estimate"; usage: Partial<Usage>; message?: string }
  /** Totals of the agent's session, across resumes. `before` is the share of earlier runs, if the agent says. */
  | { type: "usage"; scope: "session"; usage: Partial<Usage>; before?: Partial<Usage> };
