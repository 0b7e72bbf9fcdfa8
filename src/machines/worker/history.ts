// Keeps each agent's history apart, since ten sub-agents that read one file once are no loop.

import { digest, extendCycle, NO_CYCLE, rounds } from "./cycles.ts";
import type { AgentHistory, Progress } from "./progress-facts.ts";

const MOST_AGENTS = 64;
/** After so many polls with one result, further ones share one `tool` budget. */
const POLLS_TIMED_ALONE = 10;

export function newHistory(id?: string): AgentHistory {
  return { id, cycles: { all: NO_CYCLE, calls: NO_CYCLE }, changedMs: 0, reply: {}, failedTurns: 0 };
}

export function historyOf({ agents }: Progress, id: string | undefined): AgentHistory {
  return agents.find((agent) => agent.id === id) ?? newHistory(id);
}

/** Stores an agent's history as the latest. Over the limit, the sub-agent that has been silent longest is forgotten. */
export function keepHistory(draft: Progress, history: AgentHistory): void {
  const others = draft.agents.filter(({ id }) => id !== history.id);
  const forgotten = others.length >= MOST_AGENTS && others.find(({ id }) => id !== undefined);
  draft.agents = [...others.filter((agent) => agent !== forgotten), history];
}

export function withMessage(history: AgentHistory, text: string): AgentHistory {
  return { ...history, cycles: { ...history.cycles, all: extendCycle(history.cycles.all, digest(text)) } };
}

/** `item` is a digest of the call and its result. */
export function withCall(history: AgentHistory, item: number, waited: boolean, ms: number): AgentHistory {
  const { all, calls } = history.cycles;
  return {
    ...history,
    cycles: { all: extendCycle(all, item, waited), calls: extendCycle(calls, item, waited) },
    changedMs: calls.recent.includes(item) ? history.changedMs : ms,
  };
}

/** Counts a reply as a failed turn at its first failed call, and clears the count at any call that works. */
export function withOutcome(history: AgentHistory, failed: boolean): AgentHistory {
  const { reply, failedTurns } = history;
  if (!failed) return { ...history, reply: { ...reply, outcome: "worked" }, failedTurns: 0 };
  return reply.outcome ? history : { ...history, reply: { ...reply, outcome: "failed" }, failedTurns: failedTurns + 1 };
}

/** Whether the call with this digest is one more of many polls that have all had the same result. */
export function pollsInVain({ lastWait, cycles }: AgentHistory, call: number): boolean {
  return call === lastWait && rounds(cycles.calls) >= POLLS_TIMED_ALONE;
}
