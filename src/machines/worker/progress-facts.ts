// What a run's output has shown so far. Numbers named `…Ms` are run time, as in facts.ts.

import type { Fault, ToolCall } from "../../agents/events.ts";
import type { Usage, UsageWindow } from "../../contract/run.ts";
import type { BudgetName } from "../../settings/budgets.ts";

export interface Progress {
  bytes: number;
  /** The bytes that counted as progress. */
  meaningfulBytes: number;
  /** How many events have counted as progress. */
  resets: number;
  outputAt: number | null;
  /** The latest progress. Null until the model has been heard from. */
  last: { what: string; at: number; ms: number } | null;
  /** While an agent repeats itself: the time of its last progress before that began. */
  repeatingMs?: number;
  /** When the wait for the first token began: at the start, or after a hook that ran before it. */
  firstTokenMs: number;
  /** The lines since the latest progress. */
  noise: { lines: number; last: string | null };
  /** Since when it has done nothing but reason. */
  thinkingMs: number | null;
  /** Since when it has been retrying its provider. */
  retryingMs: number | null;
  /** The oldest of `requests`. */
  blocked: { prompt: string; ms: number } | null;
  requests: OpenRequest[];
  /** What the run is waiting for, with the one whose budget ends first at the front. */
  tools: OpenTool[];
  /** Calls that still run, but that the model has moved on from. No budget applies to them. */
  leftRunning: OpenTool[];
  /** How many things may bring another turn after a result: background tasks, and a scheduled wake-up. */
  background: number;
  wakeUp: boolean;
  /** The end of the main agent's latest message. */
  text: string;
  /** The latest reply that had a status. A reply to a late notice from the background does not replace it. */
  reported?: string;
  repeatedText: RepeatedText | null;
  /** The main agent and its live sub-agents, with the one last heard from at the end. */
  agents: AgentHistory[];
  /** The error that the agent is retrying. */
  fault: Fault | null;
  /** The error for which it gave up. */
  abort: Fault | null;
  /** Whether the CLI will exit 1 for an error that it has reported, even if it recovers. */
  exitCodeSet: boolean;
  resetAt: number | null;
  /** As the agent last reported them. */
  windows?: UsageWindow[];
  /** `final`: a live session's turn has ended, so text that still arrives does not take the result back. */
  result: { fault: Fault | null; ms: number; final?: boolean } | null;
  /** Why a live session has no result though a turn has ended. It is cleared when the model is next heard. */
  awaiting?: "after-interrupt" | "reply";
  /** Set between a live session's handshake and its opening. Meanwhile a resumed session prints its history. */
  opening?: { resumable?: boolean };
  session: { id?: string; model?: string; provider?: string };
  meter: Meter;
  denied: string[];
  /** Those of them that a person denied, and so needs no warning of. */
  deniedByPerson?: string[];
  skippedLines: number;
  /** The longest that each timed budget's clock has run before being reset. */
  peaks: Partial<Record<BudgetName, number>>;
}

/** A question to a person. The fields are those of the `waiting` event. */
export interface OpenRequest {
  prompt: string;
  ms: number;
  id?: string;
  callId?: string;
}

export interface OpenTool {
  id: string;
  name: string;
  /** The call, for people to read. */
  call: string;
  digest: number;
  startedMs: number;
  /** When the agent printed the call, in epoch milliseconds. Its processes are those that started since. */
  printedAt?: number;
  /** When its `tool` budget began. Signs of life move this forward. */
  ms: number;
  /** The sub-agent that made the call. */
  within?: string;
  waits?: ToolCall["waits"];
  /**
   * Missing for an ordinary call.
   * - `yielding`: a command that the model may move on from.
   * - `launched`: a sub-agent that works in the background.
   * - `pause`: a silence that the agent announced.
   * - `summary`: a pause whose end looks like the run's result.
   */
  kind?: "yielding" | "launched" | "pause" | "summary";
}

/** What one agent has been doing, as far as it shows a loop. */
export interface AgentHistory {
  /** As in an event's `within`. Missing for the main agent. */
  id?: string;
  /** The call that it works for, if that is not `id`. */
  callId?: string;
  /** Its messages and calls together, and its calls alone. */
  cycles: { all: Cycle; calls: Cycle };
  /** When a call last had a result that was not among the recent ones. */
  changedMs: number;
  /** The digest of its latest call that waited. */
  lastWait?: number;
  /** The model's latest reply, and how its calls have ended so far. */
  reply: { id?: string; outcome?: "failed" | "worked" };
  /** How many replies running have had only calls that failed. */
  failedTurns: number;
  /** From the latest report on a sub-agent. */
  counters?: string;
  /** The calls that a log has shown in a sub-agent's current step. */
  step?: { digest: number; waits: boolean };
}

/** Digests of an agent's latest items, and how they repeat. */
export interface Cycle {
  /** Newest first. */
  recent: number[];
  /** `streaks[p - 1]` counts the latest items that equal the item `p` places before them. */
  streaks: number[];
  /** How often each item has come since the last new item or wait. */
  counts: Record<number, number>;
  /** How many items have come since the agent last waited. */
  sinceWait: number;
}

/** The last `length` characters of a reply repeat every `period` characters. */
export interface RepeatedText {
  period: number;
  length: number;
}

export interface Meter {
  /** Final figures, one entry for each model. */
  increments: Tally[];
  /** Figures of finished messages that no final figure covers yet, one entry for each model. */
  estimates: Tally[];
  /** Each agent's latest message. */
  messages: MeteredMessage[];
  /** The totals that the agent last gave for its session, and the share of them that earlier runs spent. */
  session: Usage;
  before: Usage;
}

export interface Tally {
  model?: string;
  usage: Usage;
  /** The cost at list prices, added up request by request. Null if the agent reported a cost, or there is no price. */
  listUsd: number | null;
}

export interface MeteredMessage extends Tally {
  id?: string;
  within?: string;
  rough?: boolean;
  cacheWriteTokens?: number | null;
}
