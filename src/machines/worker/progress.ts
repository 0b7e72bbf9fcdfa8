import type { AgentEvent, ToolCall } from "../../agents/events.ts";
import type { Entry } from "../../contract/row.ts";
import type { Usage } from "../../contract/run.ts";
import type { BudgetName } from "../../settings/budgets.ts";
import { oneLine } from "../../text/text.ts";
import { isoTime } from "../../text/units.ts";
import { clocksOf } from "./activity.ts";
import { digest, extendCycle, NO_CYCLE } from "./cycles.ts";
import type { OutputBatch } from "./effects.ts";
import { measure, newMeter } from "./meter.ts";
import type { OpenTool, Progress } from "./progress-facts.ts";

const MOST_TOOLS = 256;
const MOST_DENIALS = 20;
const TEXT_KEPT = 8192;

const OF_BACKGROUND = new Set<AgentEvent["type"]>(["text", "thinking", "message", "tool-start", "tool-end", "retry"]);

type FinishedCall = Omit<Entry<"tool">, "event" | "runId" | "taskId">;

export function newProgress(sessionUsage: Usage): Progress {
  return {
    bytes: 0,
    meaningfulBytes: 0,
    resets: 0,
    outputAt: null,
    last: null,
    noise: { lines: 0, last: null },
    thinkingMs: null,
    retryingMs: null,
    blocked: null,
    tools: [],
    background: 0,
    text: "",
    cycles: { all: NO_CYCLE, calls: NO_CYCLE },
    fault: null,
    abort: null,
    resetAt: null,
    result: null,
    session: {},
    meter: newMeter(sessionUsage),
    denied: [],
    skippedLines: 0,
    peaks: {},
  };
}

/** Folds one read of output into what is known. It also returns the tool calls that the read finished. */
export function observe(before: Progress, reading: OutputBatch): { progress: Progress; calls: FinishedCall[] } {
  const fold = new Fold(before, reading);
  for (const event of reading.events) fold.take(event);
  return { progress: fold.finish(), calls: fold.calls };
}

/** A read can hold thousands of events, so they change one private copy. */
class Fold {
  readonly calls: FinishedCall[] = [];
  readonly #before: Progress;
  readonly #reading: OutputBatch;
  readonly #next: Progress;
  #what: string | null = null;

  constructor(before: Progress, reading: OutputBatch) {
    this.#before = before;
    this.#reading = reading;
    this.#next = { ...before, noise: { ...before.noise } };
  }

  take(event: AgentEvent): void {
    const next = this.#next;
    const { ms } = this.#reading;
    // Between a result and the next turn, whatever is heard is background tasks at work, and the result stands.
    if (next.result && next.background > 0 && OF_BACKGROUND.has(event.type)) {
      this.#progress("a background task", 0);
      return;
    }
    switch (event.type) {
      case "session": {
        const { id = next.session.id, model = next.session.model, provider = next.session.provider } = event;
        next.session = { id, model, provider };
        break;
      }
      case "turn":
        // The wait for the new turn's first token starts now, not at the old turn's result.
        if (next.result && !next.result.fault) this.#progress("a new turn", 0);
        next.result = null;
        break;
      case "text":
        this.#progress("text", event.text.length);
        next.text += event.text;
        next.result = null;
        break;
      case "thinking": {
        const since = next.thinkingMs ?? ms;
        this.#progress("reasoning", 0);
        next.thinkingMs = since;
        next.result = null;
        break;
      }
      case "message":
        this.#completed(`message: ${event.text.slice(0, 400)}`, event.text === next.text ? 0 : event.text.length);
        if (!event.within) next.text = event.text;
        next.result = null;
        next.cycles = { ...next.cycles, all: extendCycle(next.cycles.all, digest(event.text)) };
        break;
      case "output":
        this.#progress(event.line ?? "output", event.bytes);
        break;
      case "tool-start":
        this.#startTool(event.id, event.call, event.within);
        break;
      case "tool-end":
        this.#endTool(event);
        break;
      case "tools-closed":
        if (next.tools.length > 0) this.#progress("the end of its tool calls", 0);
        next.tools = [];
        break;
      case "background":
        if (next.result && event.tasks < next.background) next.result = { ...next.result, ms };
        next.background = event.tasks;
        break;
      case "retry":
        next.fault = { ...event.fault, message: oneLine(event.fault.message, 400) };
        next.retryingMs ??= ms;
        next.result = null;
        next.text = "";
        break;
      case "abort":
        next.abort = event.fault;
        break;
      case "limit":
        next.resetAt = event.resetAt;
        break;
      case "waiting":
        next.blocked ??= { prompt: oneLine(event.prompt), ms };
        break;
      case "denied": {
        const call = oneLine(event.call);
        if (next.denied.length < MOST_DENIALS && !next.denied.includes(call)) next.denied = [...next.denied, call];
        break;
      }
      case "usage":
        next.meter = measure(next.meter, event);
        break;
      case "result":
        next.result = { fault: event.fault && { ...event.fault, message: oneLine(event.fault.message, 400) }, ms };
        next.text = event.text || next.text;
        next.tools = [];
        next.retryingMs = null;
        next.blocked = null;
        break;
      case "noise":
        next.noise.lines++;
        next.noise.last = event.line;
        break;
      case "skipped":
        // The line may have ended any open call, and a call held open by mistake would get a healthy run killed.
        this.#progress("a line too long to parse", 0);
        next.skippedLines++;
        next.tools = [];
        break;
    }
  }

  finish(): Progress {
    const next = this.#next;
    const { bytes, at, ms } = this.#reading;
    if (bytes > next.bytes) Object.assign(next, { bytes, outputAt: at });
    if (this.#what !== null) next.last = { what: oneLine(this.#what), at, ms };
    if (next.noise.last !== null) next.noise.last = oneLine(next.noise.last);
    next.text = next.text.slice(-TEXT_KEPT);
    for (const [budget, since] of Object.entries(clocksOf(this.#before)) as [BudgetName, number][]) {
      if (ms - since > (next.peaks[budget] ?? 0)) next.peaks = { ...next.peaks, [budget]: ms - since };
    }
    return next;
  }

  #progress(what: string, bytes: number): void {
    const next = this.#next;
    this.#what = what;
    next.resets++;
    next.meaningfulBytes += bytes;
    next.thinkingMs = null;
    next.blocked = null;
    next.noise.lines = 0;
    next.noise.last = null;
  }

  /** Only something whole shows that the provider is back: a stream that drops for ever has deltas too. */
  #completed(what: string, bytes: number): void {
    this.#progress(what, bytes);
    this.#next.retryingMs = null;
    this.#next.fault = null;
  }

  #startTool(id: string, call: ToolCall, within: string | undefined): void {
    const next = this.#next;
    const tool = openTool(id, call, this.#reading.ms);
    this.#completed(`tool call: ${tool.call}`, call.input.length);
    if (!next.result && !within) next.text = "";
    // A sub-agent that makes calls is alive, so the call that started it is not stuck.
    const tools = next.tools.map((open) => (open.id === within ? { ...open, ms: tool.ms } : open));
    next.tools = tools.length >= MOST_TOOLS || tools.some((open) => open.id === id) ? tools : [...tools, tool];
  }

  #endTool({ id, call, output, failed, durationMs }: Extract<AgentEvent, { type: "tool-end" }>): void {
    const next = this.#next;
    const { ms, at } = this.#reading;
    const tool = next.tools.find((open) => open.id === id) ?? (call && openTool(id, call, ms - (durationMs ?? 0)));
    this.#completed(`tool result: ${tool?.call ?? id}`, output.length);
    if (!tool) return;
    const item = digest(output, tool.digest);
    next.tools = next.tools.filter((open) => open !== tool);
    next.cycles = { all: extendCycle(next.cycles.all, item), calls: extendCycle(next.cycles.calls, item) };
    if (next.result) next.result = { ...next.result, ms };
    const { name } = tool;
    const timing = { durationMs: Math.round(ms - tool.ms), endedAt: isoTime(at) };
    this.calls.push({ callId: oneLine(id), name, call: tool.call, failed, ...timing });
  }
}

function openTool(id: string, { name, input }: ToolCall, ms: number): OpenTool {
  const call = oneLine(`${name}: ${input.slice(0, 4000)}`, 500);
  return { id, name: oneLine(name, 100), call, digest: digest(input, digest(name)), ms };
}
