// Turns a recording into the reads that a worker would have had.

import type { AgentEvent } from "../agents/events.ts";
import { protocolOf } from "../agents/live/protocols.ts";
import { lineParser } from "../agents/parser.ts";
import type { Dialect } from "../agents/profile.ts";
import type { Recording } from "./recording.ts";

interface RecordedRead {
  t: number;
  /** All the bytes so far. */
  bytes: number;
  events: AgentEvent[];
}

export function recordedReads(recording: Recording, dialect: Dialect): Iterable<RecordedRead> {
  const reads = printed(recording, dialect);
  const protocol = protocolOf(dialect);
  if (!protocol) return reads;
  const all = withAnswers([...reads], recording.inputTimes ?? []);
  return protocol.silentTurnStart ? withMessages(all) : all;
}

/** Lines with the same time came in one read. */
function* printed({ lines }: Recording, dialect: Dialect): Generator<RecordedRead> {
  const parse = lineParser(dialect);
  let read: RecordedRead | undefined;
  for (const { t, line, stream } of lines) {
    if (read && read.t !== t) yield read;
    if (read?.t !== t) read = { t, bytes: read?.bytes ?? 0, events: [] };
    read.bytes += Buffer.byteLength(line) + 1;
    read.events.push(...parse(line, stream));
  }
  if (read) yield read;
}

/**
 * Adds the answers that an agent's output does not show. Each came with the next input, if the recording has inputs.
 * Otherwise a request is taken as answered at once if the agent went on, so that an allowed call is not seen as blocked.
 */
function withAnswers(reads: RecordedRead[], inputTimes: number[]): RecordedRead[] {
  const shown = new Set(reads.flatMap(({ events }) => events.flatMap((e) => (e.type === "answered" ? [e.id] : []))));
  const wentOnAt = reads.findLast((read) => has(read, "tool-end") || has(read, "turn-end"))?.t ?? -1;
  const answers = reads.flatMap(({ t: askedAt, events }) =>
    events.flatMap((event): RecordedRead[] => {
      if (event.type !== "waiting" || !event.request || shown.has(event.id)) return [];
      const guess = inputTimes.length === 0 && wentOnAt >= askedAt ? askedAt : undefined;
      const t = inputTimes.find((time) => time >= askedAt) ?? guess;
      return t === undefined ? [] : [{ t, bytes: 0, events: [{ type: "answered", id: event.id }] }];
    }),
  );
  return [...reads, ...answers].sort((a, b) => a.t - b.t);
}

/** Where an agent announces no turn, work after a turn's end shows that a message was waiting. */
function withMessages(reads: RecordedRead[]): RecordedRead[] {
  const lastWork = reads.findLastIndex((read) => has(read, "tool-start") || has(read, "turn-end"));
  return reads.map((read, at) =>
    at < lastWork && has(read, "turn-end") ? { ...read, events: [...read.events, { type: "message-pending" }] } : read,
  );
}

function has({ events }: RecordedRead, type: AgentEvent["type"]): boolean {
  return events.some((event) => event.type === type);
}
