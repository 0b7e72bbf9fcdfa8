import { oneLine, plainText } from "../text/text.ts";
import type { AgentEvent, ToolCall } from "./events.ts";
import { seenFrom } from "./live/threads.ts";

/** Writes agent events as text for people. It holds no control codes. */
export class Transcript {
  /** What was last shown: a message that came in deltas, a note that reasoning has begun, or a whole line. */
  #last: "delta" | "thinking" | "line" = "line";
  #midLine = false;
  #pause: string | null = null;
  #session: string | undefined;
  /** Set while a resumed session prints its history. */
  #opening = false;
  readonly #started = new Set<string>();
  /** Calls that are not shown yet, since their arguments may still come. */
  readonly #provisional = new Map<string, ToolCall>();

  write(events: AgentEvent[]): string {
    let text = "";
    for (const heard of events) {
      const event = seenFrom(this.#session, heard);
      if (event?.type === "session") this.#session = event.id ?? this.#session;
      if (event?.type === "handshake" || event?.type === "ready") this.#opening = event.type === "handshake";
      if (event && (!this.#opening || event.type === "result")) text += this.#show(event);
    }
    return plainText(text.replace(/\r(?=[^\n])/g, "\n"));
  }

  #show(event: AgentEvent): string {
    switch (event.type) {
      case "text":
        if (!event.text || event.within) return "";
        this.#last = "delta";
        this.#midLine = !event.text.endsWith("\n");
        return event.text;
      case "message":
        return this.#line(this.#last === "delta" ? "" : event.text.trimEnd());
      case "output":
        return this.#line(event.line ?? "");
      case "thinking": {
        const note = this.#last === "thinking" ? "" : this.#line("… thinking");
        this.#last = "thinking";
        return note;
      }
      case "tool-start":
        this.#started.add(event.id);
        if (event.provisional) this.#provisional.set(event.id, event.call);
        return this.#line(event.provisional ? "" : describe(event.call));
      case "tool-update":
        return this.#provisional.delete(event.id) ? this.#line(describe(event.call)) : "";
      case "logged-call":
      case "pause-start": {
        // A long pause is announced again and again.
        const line = describe(event.call);
        const repeated = event.type === "pause-start" && this.#pause === line;
        this.#pause = event.type === "pause-start" ? line : null;
        return repeated ? "" : this.#line(line);
      }
      case "pause-end":
        this.#pause = null;
        return "";
      case "tool-end": {
        const unshown = this.#started.delete(event.id) ? this.#provisional.get(event.id) : event.call;
        this.#provisional.delete(event.id);
        const call = unshown ? `${describe(unshown)}\n` : "";
        return this.#line(`${call}  ${event.failed ? "✗" : "✓"} ${oneLine(event.output, 160)}`.trimEnd());
      }
      case "retry":
      case "abort":
      case "rejected":
        return this.#line(`! ${oneLine(event.fault.message, 400)}`);
      case "result":
        return this.#line(event.fault ? `✗ ${oneLine(event.fault.message, 400)}` : "");
      case "waiting":
        return this.#line(`? waiting for a person: ${oneLine(event.prompt)}`);
      case "denied":
        return this.#line(`! denied: ${oneLine(event.call)}`);
      case "interrupted":
        return this.#line("! interrupted");
      case "skipped":
        return this.#line("! a line too long to parse");
      default:
        return "";
    }
  }

  #line(text: string): string {
    const lead = this.#midLine ? "\n" : "";
    this.#midLine = false;
    this.#last = "line";
    return text ? `${lead}${text}\n` : lead;
  }
}

function describe({ name, input }: ToolCall): string {
  return `▸ ${oneLine(name, 60)}: ${oneLine(input, 300)}`;
}
