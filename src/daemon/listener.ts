import { createReadStream, readFileSync, statSync } from "node:fs";
import { LineSplitter } from "../agents/lines.ts";
import { hear, isFinished } from "../agents/live/conversation.ts";
import { OutputParser } from "../agents/parser.ts";
import type { RunFiles } from "../os/run-files.ts";
import type { ConversationNote } from "../process/stdin.ts";

/** Follows a live session from where its daemon last spoke. It only listens, since it could not record what it said. */
export class Listener {
  readonly note: ConversationNote;
  readonly #files: RunFiles;
  readonly #notedAt: number;
  readonly #parser: OutputParser;
  readonly #splitter = new LineSplitter();

  /** Throws if the run has ended. */
  constructor(files: RunFiles) {
    this.#files = files;
    this.#notedAt = statSync(files.path("conversation")).mtimeMs;
    this.note = JSON.parse(readFileSync(files.path("conversation"), "utf8"));
    this.#parser = new OutputParser(this.note.dialect);
  }

  /** False if a daemon has spoken since. */
  isCurrent(): boolean {
    return statSync(this.#files.path("conversation")).mtimeMs === this.#notedAt;
  }

  /**
   * Reads on. `background`: the agent has given its result, but has left tasks running. An agent that is owed a line
   * waits for it, and so stays `working`.
   */
  async listen(): Promise<"working" | "background" | "finished"> {
    const { note } = this;
    for await (const chunk of createReadStream(this.#files.path("stdout"), { start: note.stdout })) {
      note.stdout += chunk.length;
      const lines = this.#splitter.push(chunk).filter((line) => line !== null);
      note.conversation = hear(note.conversation, this.#parser.parse(lines, "stdout").flat()).conversation;
    }
    if (isFinished(note.conversation)) return "finished";
    return isFinished({ ...note.conversation, backgroundTasks: 0 }) ? "background" : "working";
  }
}
