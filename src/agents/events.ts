import type { Reason, Usage, UsageWindow } from "../contract/run.ts";
import type { OpenRequest } from "./live/types.ts";

export interface Fault {
  reason: Reason;
  message: string;
  /** `outage`: the provider is down or out of reach, so waiting helps. `overflow`: the session is too long to go on. */
  kind?: "outage" | "overflow";
}

/**
 * All that the worker machine knows of any agent. Adapters turn lines into these, and keep no state.
 *
 * `within` marks an event as a sub-agent's. It is the id of the call that started the sub-agent, or, where the CLI
 * does not tell that, the id of the sub-agent's session. `thread` names the session, where one stream has several
 * and only the reader knows which is the main agent's.
 */
export type AgentEvent = (StreamEvent | LiveEvent) & { thread?: string };

type StreamEvent =
  | { type: "session"; id?: string; model?: string; provider?: string }
  /** The agent takes up work, so an earlier result was not its last. */
  | { type: "turn"; id?: string }
  /** The calls that follow belong to this reply of the model. */
  | { type: "reply"; id: string; within?: string }
  /** A piece of a message. It is empty for output that is not for reading, such as a tool call's arguments. */
  | { type: "text"; text: string; within?: string }
  | { type: "thinking"; within?: string }
  | { type: "message"; text: string; within?: string }
  /** Output of a plain command that counts as progress. */
  | { type: "output"; bytes: number; line?: string }
  | CallEvent
  | SubAgentEvent
  /**
   * The agent says that it will be silent, for compaction or a hook. With `endsInResult`, the pause's own end looks like
   * the run's successful result.
   */
  | { type: "pause-start"; id: string; call: ToolCall; endsInResult?: boolean }
  | { type: "pause-end"; id: string }
  | { type: "background"; tasks: number }
  /** Whether the agent has arranged to take another turn after its result. */
  | { type: "wake-up"; pending: boolean }
  /**
   * `logged`: it comes from stderr, so it may be read after a result that it came before.
   * `setsExitCode`: the CLI will exit 1 for it, even if it recovers.
   */
  | { type: "retry"; fault: Fault; within?: string; logged?: boolean; setsExitCode?: boolean }
  /** The agent gives up, whatever its result goes on to say. */
  | { type: "abort"; fault: Fault }
  | { type: "limit"; resetAt: number }
  | { type: "windows"; windows: UsageWindow[] }
  /** A request to a person. Without an `id`, any progress answers it. `callId` is the call that it holds up. */
  | { type: "waiting"; prompt: string; id?: string; callId?: string; request?: LiveRequest }
  /** `id` is a request's `id` or `callId`. Without one, the latest request is meant. */
  | { type: "answered"; id?: string }
  /** If `callId` names an open call, that call is reported in place of `call`. */
  | { type: "denied"; call: string; callId?: string; byPerson?: true }
  | UsageEvent
  | { type: "result"; fault: Fault | null; text?: string }
  | { type: "noise"; line: string }
  /** A line too long to parse. */
  | { type: "skipped" };

export type CallEvent =
  /**
   * `yields`: the model can go on while this call still runs. `provisional`: a `tool-update` may complete its arguments.
   * `detail`: what to show if permission is asked for it.
   */
  | {
      type: "tool-start";
      id: string;
      call: ToolCall;
      within?: string;
      yields?: boolean;
      provisional?: boolean;
      detail?: string;
    }
  /**
   * `call` and `durationMs` are for agents that announce no start. `launched`: the call has returned, but the sub-agent
   * that it started goes on in the background.
   */
  | {
      type: "tool-end";
      id: string;
      output: string;
      failed: boolean;
      call?: ToolCall;
      durationMs?: number;
      within?: string;
      launched?: boolean;
    }
  /**
   * A call that only a log shows, with no id, agent or result. It is taken to be that of the agent that last asked the
   * model. `partial`: the log leaves out arguments, so different calls can look alike.
   */
  | { type: "logged-call"; call: ToolCall; partial: boolean }
  /** The agent with this session asks the model. */
  | { type: "model-request"; session: string }
  /** No call of a session is open any more. The main agent's session is meant unless `session` is a sub-agent's. */
  | { type: "tools-closed"; session?: string };

type SubAgentEvent =
  /** For a sub-agent that is known by its session, and works for the main agent's logged calls. */
  | { type: "subagent-start"; within: string }
  /** A report on a sub-agent. It is a sign of life only if `counters` differs from the last report's. */
  | { type: "subagent-progress"; within: string; counters: string }
  | { type: "subagent-end"; within: string };

export interface ToolCall {
  name: string;
  /** The command, or else the arguments as JSON. */
  input: string;
  /** Set if the call's purpose is to wait: it sleeps, or blocks on a task of the agent's own. */
  waits?: "sleep" | "task";
}

/** Tokens, with what their price depends on. */
export interface Spending {
  usage: Partial<Usage>;
  /** Missing for the session's model. */
  model?: string;
  /** The part of the input that was written to a cache. */
  cacheWriteTokens?: number | null;
  /** Whether these are the tokens of several requests. */
  summed?: boolean;
}

export type UsageEvent =
  /** Final figures for work not yet reported. They replace all estimates. */
  | ({ type: "usage"; scope: "increment" } & Spending)
  /**
   * Figures so far for one message, or for the latest one if `message` is missing. A `rough` figure is for a sub-agent's
   * whole work, and counts only while none of its messages has been seen.
   */
  | ({ type: "usage"; scope: "estimate"; message?: string; within?: string; rough?: boolean } & Spending)
  /** Totals of the agent's session, across resumes. `before` is the share of earlier runs, if the agent says. */
  | { type: "usage"; scope: "session"; usage: Partial<Usage>; before?: Partial<Usage> };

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
  | { type: "unsupported"; refusal: Record<string, unknown> }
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
  wire: Record<string, unknown>;
  /** What the call does, from an agent that leaves it to its client to apply `permissions`. */
  effect?: { kind: string; paths: string[] };
}
