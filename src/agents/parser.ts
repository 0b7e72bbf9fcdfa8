import { plainText } from "../text/text.ts";
import { type Adapter, obj } from "./adapter.ts";
import type { AgentEvent } from "./events.ts";
import type { Dialect } from "./profile.ts";
import { ADAPTERS } from "./registry.ts";

export type Pipe = "stdout" | "stderr";
export type LineParser = (line: string, pipe: Pipe) => AgentEvent[];

/** Whether output must be read line by line. If not, any byte is progress. */
export function needsLines({ like, progress, ignore, blocked }: Dialect): boolean {
  return Boolean(like || progress || ignore || blocked);
}

/** Turns lines into agent events. A line that means nothing to the dialect is noise. */
export function lineParser(dialect: Dialect): LineParser {
  const adapter = dialect.like && ADAPTERS[dialect.like];
  const [progress, ignore, blocked] = [dialect.progress, dialect.ignore, dialect.blocked].map((source) =>
    source ? new RegExp(source) : undefined,
  );
  return (line, pipe) => {
    const text = progress || ignore || blocked ? plainText(line) : line;
    if (ignore?.test(text)) return [{ type: "noise", line }];
    if (blocked?.test(text)) return [{ type: "waiting", prompt: text }];
    const events = adapter ? parseWith(adapter, line, pipe) : [];
    if (events.length > 0) return events;
    if (progress ? progress.test(text) : !adapter)
      return [{ type: "output", bytes: Buffer.byteLength(line) + 1, line }];
    return [{ type: "noise", line }];
  };
}

function parseWith(adapter: Adapter, line: string, pipe: Pipe): AgentEvent[] {
  if (pipe === "stderr") return adapter.parseLog?.(plainText(line)) ?? [];

  // Colour codes, or a spinner with no newline, may surround the JSON.
  const json =
    line.startsWith("{") && line.endsWith("}") ? line : line.slice(line.indexOf("{"), line.lastIndexOf("}") + 1);
  if (!json) return [];
  try {
    return adapter.parse(obj(JSON.parse(json)));
  } catch {
    return [];
  }
}
