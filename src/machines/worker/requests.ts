// The agent's open questions to a person. These functions change a draft of `Progress` in place.

import type { AgentEvent } from "../../agents/events.ts";
import { oneLine } from "../../text/text.ts";
import type { OpenRequest, Progress } from "./progress-facts.ts";

const MOST_REQUESTS = 32;

export function openRequest(draft: Progress, event: Extract<AgentEvent, { type: "waiting" }>, ms: number): void {
  const { id, callId, prompt } = event;
  if (draft.requests.length >= MOST_REQUESTS || draft.requests.some((open) => open.id === id)) return;
  setRequests(draft, [...draft.requests, { id, callId, prompt: oneLine(prompt), ms }]);
}

export function closeRequests(draft: Progress, closes: (request: OpenRequest) => boolean): void {
  if (draft.requests.length === 0) return;
  setRequests(
    draft,
    draft.requests.filter((request) => !closes(request)),
  );
}

/** Closes the request with this id, or those that held up the call with this id. Without an id, the latest. */
export function answerRequest(draft: Progress, id: string | undefined): void {
  const latest = draft.requests.at(-1);
  closeRequests(draft, (request) =>
    id === undefined ? request === latest : request.id === id || request.callId === id,
  );
}

/** Closes all requests but those whose own call is still open. For when the model is known to have gone on. */
export function closeStaleRequests(draft: Progress): void {
  closeRequests(draft, ({ callId }) => !draft.tools.some(({ id }) => id === callId));
}

function setRequests(draft: Progress, requests: OpenRequest[]): void {
  const [oldest] = requests;
  draft.requests = requests;
  draft.blocked = oldest ? { prompt: oldest.prompt, ms: oldest.ms } : null;
}
