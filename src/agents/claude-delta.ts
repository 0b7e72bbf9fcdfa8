// claude prints a line of some 300 bytes for every few characters of its model's, and `JSON.parse` would build three
// objects to find them. This reads such a line in one pass, if it is exactly as claude writes it.

import type { AgentEvent } from "../protocol/agent-event.ts";

/** A delta is short, and a long line could exhaust the pattern's stack. */
const LONGEST = 4096;

const PLAIN = String.raw`[^"\\\x00-\x1f]*`;
const CHARACTERS = String.raw`${PLAIN}(?:\\(?:["\\/bfnrt]|u[\da-fA-F]{4})${PLAIN})*`;
const DELTA = `"type":"(\\w+)","(?:text":"(${CHARACTERS})|(?:thinking|partial_json)":"${CHARACTERS})"`;
const EVENT = `"type":"content_block_delta","index":(?:0|[1-9]\\d*),"delta":\\{${DELTA}\\}`;
/** Ids and the like, of which none changes what the line means. */
const LABEL = `"parent_tool_use_id":null|"(?!(?:type|event|parent_tool_use_id)")\\w+":"${PLAIN}"`;
const LINE = new RegExp(`^\\{"type":"stream_event","event":\\{${EVENT}\\}(?:,(?:${LABEL}))*\\}$`);

/** Null for any other line, which is then parsed in full. Both ways give the same event. */
export function readDeltaLine(line: string): AgentEvent[] | null {
  const match = line.length <= LONGEST && LINE.exec(line);
  if (!match) return null;
  const text = match[2] ?? "";
  return deltaEvents(match[1], text.includes("\\") ? JSON.parse(`"${text}"`) : text);
}

export function deltaEvents(type: unknown, text: string): AgentEvent[] {
  return [type === "thinking_delta" || type === "signature_delta" ? { type: "thinking" } : { type: "text", text }];
}
