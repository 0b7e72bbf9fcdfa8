import type { AgentEvent } from "../events.ts";

/**
 * An event as it bears on the run whose own session is `session`. An event of another thread is a sub-agent's, whose
 * turns and messages are not the run's: of those, null is left.
 */
export function seenFrom(session: string | undefined, event: AgentEvent): AgentEvent | null {
  const within = event.thread;
  if (within === undefined || session === undefined || within === session) return event;
  switch (event.type) {
    case "text":
    case "thinking":
    case "message":
    case "tool-start":
    case "tool-end":
    case "retry":
      return { ...event, within };
    case "usage":
      return event.scope === "estimate" ? { ...event, within } : null;
    case "turn-end":
      return { type: "subagent-end", within };
    case "answered":
    case "denied":
    case "pause-start":
    case "pause-end":
      return event;
    default:
      return null;
  }
}
