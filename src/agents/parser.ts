import { oneLine, plainText } from "../text/text.ts";
import { obj } from "./adapter.ts";
import type { AgentEvent } from "./events.ts";
import { Pattern } from "./pattern.ts";
import type { Dialect } from "./profile.ts";
import { type Mode, modeOf } from "./registry.ts";

export type Pipe = "stdout" | "stderr";
type LineParser = (line: string, pipe: Pipe) => AgentEvent[];

const PATTERN_NAMES = ["ignore", "blocked", "progress"] as const;
type PatternName = (typeof PATTERN_NAMES)[number];

/** Whether output must be read line by line. If not, any byte is progress. */
export function needsLines({ like, progress, ignore, blocked }: Dialect): boolean {
  return Boolean(like || progress || ignore || blocked);
}

/** Parses one line at a time. For many lines, `OutputParser` is faster. */
export function lineParser(dialect: Dialect, warn?: (warning: string) => void): LineParser {
  const parser = new OutputParser(dialect, warn);
  return (line, pipe) => parser.parse([line], pipe)[0] ?? [];
}

/**
 * Turns lines into agent events. A line that means nothing to the dialect is noise. A line on which a user's pattern
 * is too slow counts as progress, so that giving the pattern up never gets a healthy run killed.
 */
export class OutputParser {
  readonly #adapter: Mode | null;
  readonly #patterns: Partial<Record<PatternName, Pattern>> = {};

  constructor(dialect: Dialect, warn: (warning: string) => void = () => {}) {
    this.#adapter = modeOf(dialect);
    for (const name of PATTERN_NAMES) {
      const source = dialect[name];
      if (source) this.#patterns[name] = new Pattern(source, () => warn(tooSlow(name, source)));
    }
  }

  /** The events of each line. */
  parse(lines: string[], pipe: Pipe): AgentEvent[][] {
    const { ignore, blocked, progress } = this.#patterns;
    const texts = ignore || blocked || progress ? lines.map(plainText) : lines;
    const [ignored, prompts, progressed] = [ignore, blocked, progress].map((pattern) => pattern?.testAll(texts));
    return lines.map((line, at): AgentEvent[] => {
      if (ignored?.[at]) return [{ type: "noise", line }];
      if (prompts?.[at] && ignored?.[at] !== null) return [{ type: "waiting", prompt: texts[at] ?? "" }];
      const events = this.#adapter ? parseWith(this.#adapter, line, pipe) : [];
      if (events.length > 0) return events;
      const mayBePrompt = prompts !== undefined && prompts[at] !== false;
      const isProgress = mayBePrompt || (progressed ? progressed[at] !== false : !this.#adapter);
      return [isProgress ? { type: "output", bytes: Buffer.byteLength(line) + 1, line } : { type: "noise", line }];
    });
  }

  /** Whether a line that has no newline yet asks a person something. */
  isPrompt(line: string, pipe: Pipe): boolean {
    const { ignore, blocked } = this.#patterns;
    // Half of a JSON event is no prompt, whatever words it holds.
    if (!blocked || (this.#adapter && pipe === "stdout" && line.startsWith("{"))) return false;
    const texts = [plainText(line)];
    return blocked.testAll(texts)[0] === true && (!ignore || ignore.testAll(texts)[0] === false);
  }
}

function tooSlow(name: PatternName, source: string): string {
  return `The \`${name}\` pattern /${oneLine(source, 80)}/ was too slow on some lines, and was skipped for them. Simplify it, or anchor it with ^`;
}

function parseWith(adapter: Mode, line: string, pipe: Pipe): AgentEvent[] {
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
