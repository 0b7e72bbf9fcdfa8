// What the events of a live session mean for the run.

import type { AgentEvent, LiveEvent } from "../../agents/events.ts";
import { oneLine } from "../../text/text.ts";
import type { Fold } from "./fold.ts";
import { newTool, removeTools } from "./open-calls.ts";
import type { Progress } from "./progress-facts.ts";
import { closeRequests } from "./requests.ts";

const WORK = new Set<AgentEvent["type"]>(["text", "thinking", "retry", "tool-start", "tool-update", "tool-end"]);

/** Whether a resumed session is only repeating what an earlier run did. */
export function isHistory({ opening }: Progress, event: AgentEvent): boolean {
  return opening !== undefined && (WORK.has(event.type) || (event.type === "usage" && event.scope === "estimate"));
}

type Handlers = { [Type in LiveEvent["type"]]: (fold: Fold, event: Extract<LiveEvent, { type: Type }>) => void };

export const LIVE_HANDLERS: Handlers = {
  handshake({ draft }, { resumable }) {
    draft.opening = { resumable };
  },
  ready({ draft }, { historyFollows }) {
    if (!historyFollows) draft.opening = undefined;
  },
  accepted() {},
  receipt() {},
  unsupported() {},
  rejected({ draft }, { fault }) {
    if (draft.resets === 0) draft.fault = { ...fault, message: oneLine(fault.message, 400) };
  },
  "tool-update"({ draft }, { id, call }) {
    draft.tools = draft.tools.map((tool) =>
      tool.id === id ? { ...tool, ...newTool(id, { ...call, name: tool.name }, tool.startedMs), ms: tool.ms } : tool,
    );
  },
  interrupted(fold) {
    const { draft } = fold;
    removeTools(draft, ({ kind }) => kind !== "launched" || draft.background === 0);
    closeRequests(draft, () => true);
    Object.assign(draft, { leftRunning: [], fault: null, retryingMs: null, thinkingMs: null });
    awaitNextTurn(fold, "after-interrupt");
  },
  "turn-end"({ draft, batch }) {
    // An agent that stops on an error which it was retrying has failed.
    const result = draft.result ?? (draft.fault && { fault: draft.fault, ms: batch.ms });
    if (result) Object.assign(draft, { result: { ...result, final: true }, retryingMs: null });
  },
  "message-pending"(fold) {
    const { draft } = fold;
    if (!draft.result) return;
    // If the process ends now, the turn's fault is still why.
    draft.fault = draft.result.fault;
    awaitNextTurn(fold, "reply");
  },
};

/** The budgets for silence start afresh, but this does not count as progress. */
function awaitNextTurn(fold: Fold, awaiting: Progress["awaiting"]): void {
  const { draft, batch } = fold;
  Object.assign(draft, { awaiting, result: null, reported: undefined });
  fold.setText("");
  const what = awaiting === "reply" ? "a message to it" : "an interrupt";
  if (draft.last) draft.last = { what, at: batch.at, ms: batch.ms };
  else draft.firstTokenMs = batch.ms;
}
