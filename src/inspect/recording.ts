import type { AgentEvent } from "../agents/events.ts";
import { BUILT_IN_AGENTS, LIKES, type Like } from "../agents/names.ts";
import { lineParser } from "../agents/parser.ts";
import type { Dialect } from "../agents/profile.ts";
import { RecordedEnd, RecordedInput, RecordedLine } from "../contract/recording.ts";
import { Refusal } from "../contract/refusal.ts";

const LIVE_OPENINGS = new Set<AgentEvent["type"]>(["handshake", "accepted", "receipt"]);

export interface Recording {
  lines: RecordedLine[];
  /** When lines were written to a live session, if the recording says. */
  inputTimes?: number[];
  end: RecordedEnd;
}

/** Reads the JSON lines that `unwedge export` writes. With no exit record, the run is taken as cut off. */
export function parseRecording(text: string, name: string): Recording {
  const lines: RecordedLine[] = [];
  const inputTimes: number[] = [];
  let end: RecordedEnd | undefined;
  for (const [index, source] of text.split("\n").entries()) {
    if (!source.trim()) continue;
    const json = tryParse(source);
    const line = RecordedLine.safeParse(json).data;
    const input = line ? undefined : RecordedInput.safeParse(json).data;
    if (line) lines.push(line);
    else if (input) inputTimes.push(input.t);
    else end = RecordedEnd.safeParse(json).data;
    if (line || input || end) continue;
    throw new Refusal(
      400,
      `${name}:${index + 1}: expected {"t", "stream", "line"} or {"t", "exit"}, as \`unwedge export\` writes them.`,
    );
  }
  if (!end && lines.length === 0)
    throw new Refusal(400, `${name} is empty. Expected a recording, as \`unwedge export\` writes it.`);
  return { lines, inputTimes, end: end ?? { t: lines.at(-1)?.t ?? 0, exit: null, cutOff: true } };
}

/** The agent whose opening event the recording has. Null means a plain command. */
export function recogniseAgent(recording: Recording): Like | null {
  const opens = (like: Like) => openingOf(recording, { like }).some((event) => event.type === "session" && event.id);
  // The built-in agents that speak the Agent Client Protocol are read as any other that does.
  const likes: Like[] = ["acp", ...LIKES];
  return likes.find((like) => isLiveRecording(recording, like)) ?? BUILT_IN_AGENTS.find(opens) ?? null;
}

/** Only a live session answers a handshake or acknowledges a message before its first turn. */
export function isLiveRecording(recording: Recording, like: Like | null): boolean {
  const first = openingOf(recording, { like, live: true }).find(
    ({ type }) => type === "turn" || LIVE_OPENINGS.has(type),
  );
  return first !== undefined && first.type !== "turn";
}

function openingOf({ lines }: Recording, dialect: Dialect): AgentEvent[] {
  const parse = lineParser(dialect);
  return lines.slice(0, 200).flatMap(({ line, stream }) => parse(line, stream));
}

function tryParse(source: string): unknown {
  try {
    return JSON.parse(source);
  } catch {
    return undefined;
  }
}
