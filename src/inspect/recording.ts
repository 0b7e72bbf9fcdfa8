import { lineParser } from "../agents/parser.ts";
import type { BuiltInAgent } from "../agents/registry.ts";
import { BUILT_IN_AGENTS } from "../agents/registry.ts";
import { RecordedEnd, RecordedLine } from "../contract/recording.ts";
import { Refusal } from "../contract/refusal.ts";

export interface Recording {
  lines: RecordedLine[];
  end: RecordedEnd;
}

/** Reads the JSON lines that `unwedge export` writes. With no exit record, the run is taken as cut off. */
export function parseRecording(text: string, name: string): Recording {
  const lines: RecordedLine[] = [];
  let end: RecordedEnd | undefined;
  for (const [index, source] of text.split("\n").entries()) {
    if (!source.trim()) continue;
    const json = tryParse(source);
    const line = RecordedLine.safeParse(json).data;
    if (line) lines.push(line);
    else end = RecordedEnd.safeParse(json).data;
    if (line || end) continue;
    throw new Refusal(
      400,
      `${name}:${index + 1}: expected {"t", "stream", "line"} or {"t", "exit"}, as \`unwedge export\` writes them.`,
    );
  }
  if (!end && lines.length === 0)
    throw new Refusal(400, `${name} is empty. Expected a recording, as \`unwedge export\` writes it.`);
  return { lines, end: end ?? { t: lines.at(-1)?.t ?? 0, exit: null, cutOff: true } };
}

/** The agent whose opening event the recording has. Null means a plain command. */
export function recogniseAgent({ lines }: Recording): BuiltInAgent | null {
  const opens = (like: BuiltInAgent) => {
    const parse = lineParser({ like });
    return lines
      .slice(0, 200)
      .some(({ line, stream }) => parse(line, stream).some((event) => event.type === "session" && event.id));
  };
  return BUILT_IN_AGENTS.find(opens) ?? null;
}

function tryParse(source: string): unknown {
  try {
    return JSON.parse(source);
  } catch {
    return undefined;
  }
}
