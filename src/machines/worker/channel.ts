// Our side of a live session, as facts: what has been said, what is still to be written, and what waits for a person.

import { isLive, newConversation, openRequests, type Step, say } from "../../agents/live/conversation.ts";
import type { LiveInput, OpenRequest } from "../../agents/live/types.ts";
import { deliveriesOf } from "./deliveries.ts";
import type { Launch } from "./effects.ts";
import type { Channel, RunFacts, RunSpec } from "./facts.ts";
import { observe } from "./progress.ts";
import type { Progress } from "./progress-facts.ts";

/** An instant, as run time and as the time of day. */
export interface Moment {
  ms: number;
  at: number;
}

/** A channel whose first lines open the session and give it its prompt. Null for a run that is not live. */
export function openChannel({ id, cwd, dialect }: RunSpec, { program, stdin }: Launch): Channel | null {
  if (!("profile" in program) || !isLive(dialect)) return null;
  const { profile, resume } = program;
  const conversation = newConversation({ profile, cwd, resume, ask: profile.ask !== null });
  const empty = { conversation, held: [], unwritten: [], bytes: 0, askLimit: profile.ask, asked: [], closedMs: null };
  return withStep(empty, say(conversation, { type: "start", id: ownMessageId(id, "prompt"), text: stdin }), 0);
}

/** The id of a message of unwedge's own. A person's id cannot hold a space. */
export function ownMessageId(runId: string, name: string): string {
  return `${runId} ${name}`;
}

/** Gives each of a step's lines its place in the `stdin` file, and notes when any new request was raised. */
export function withStep(channel: Channel, { conversation, lines }: Step, ms: number): Channel {
  let { unwritten, bytes } = channel;
  for (const line of channel.closedMs === null ? lines : []) {
    unwritten = [...unwritten, { offset: bytes, line }];
    bytes += Buffer.byteLength(line) + 1;
  }
  const answerable = channel.closedMs === null ? openRequests(conversation) : [];
  const asked = answerable.map(({ id }) => channel.asked.find((known) => known.id === id) ?? { id, ms });
  return { ...channel, conversation, unwritten, bytes, asked };
}

/** The run once something has been said to its agent. */
export function afterSaying(run: RunFacts, input: LiveInput, { ms, at }: Moment): RunFacts {
  if (!run.channel) return run;
  const step = say(run.channel.conversation, input);
  const batch = { events: step.events, bytes: run.progress.bytes, cursor: run.cursor, ms, at, replayed: false };
  const { progress } = observe(run.progress, batch);
  const channel = withStep(run.channel, step, ms);
  const hasWaited = channel.asked.length < run.channel.asked.length;
  return { ...run, channel, progress: hasWaited ? withFreshClocks(progress, ms) : progress };
}

/** Starts the budgets for silence and for open calls afresh, after a wait that was not the agent's doing. */
export function withFreshClocks(progress: Progress, ms: number): Progress {
  const { last, tools, thinkingMs, blocked, requests } = progress;
  return {
    ...progress,
    last: last && { ...last, ms, at: Math.round(last.at + ms - last.ms) },
    firstTokenMs: last ? progress.firstTokenMs : ms,
    tools: tools.map((tool) => ({ ...tool, ms })),
    thinkingMs: thinkingMs === null ? null : ms,
    blocked: blocked && { ...blocked, ms },
    requests: requests.map((request) => ({ ...request, ms })),
  };
}

/** The requests that a person can answer, oldest first. */
export function requestsOf({ channel, kill }: RunFacts): OpenRequest[] {
  return channel && !kill && channel.asked.length > 0 ? openRequests(channel.conversation) : [];
}

/** The ids of the requests that have had their time by run time `ms`. */
export function expiredRequests({ channel }: RunFacts, ms: number): string[] {
  // A timer's arithmetic can leave a fraction of a millisecond.
  return (channel?.asked ?? []).filter((asked) => asked.ms + (channel?.askLimit ?? 0) <= ms + 1).map(({ id }) => id);
}

export function awaitsAnswer(run: RunFacts, requestId: string, ms: number): boolean {
  return requestsOf(run).some(({ id }) => id === requestId) && !expiredRequests(run, ms).includes(requestId);
}

export function gotReceipt(before: Channel | null, after: Channel | null): boolean {
  return before?.conversation.settled !== after?.conversation.settled;
}

/** What is kept of a channel once its run has ended. What was said may hold secrets, and is dropped. */
export function withoutChannel(run: RunFacts): Pick<RunFacts, "channel" | "deliveries"> {
  return { channel: null, deliveries: deliveriesOf(run) };
}
