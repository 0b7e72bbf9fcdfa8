import { statSync } from "node:fs";
import { appendFile, truncate } from "node:fs/promises";
import { setImmediate } from "node:timers/promises";
import pLimit from "p-limit";
import type { AgentEvent } from "../agents/events.ts";
import { LineSplitter } from "../agents/lines.ts";
import { needsLines, OutputParser, type Pipe } from "../agents/parser.ts";
import { Transcript } from "../agents/transcript.ts";
import type { Time } from "../machines/time.ts";
import type { OutputBatch } from "../machines/worker/effects.ts";
import type { RunFacts } from "../machines/worker/facts.ts";
import { readRange } from "../os/files.ts";
import type { RunFiles } from "../os/run-files.ts";
import type { Secrets } from "../secrets/secrets.ts";
import { plainText } from "../text/text.ts";
import { formatMark, type Mark, readMarks } from "./timing.ts";

/** The most that one read takes of each file. It is a few milliseconds of parsing. */
const SLICE_BYTES = 384 * 1024;
/** A read stops early once it has parsed for this long, which only a slow pattern takes. */
const SLICE_MS = 25;
/** A slice is parsed in pieces, one in each turn of the event loop. */
const PIECE_BYTES = 64 * 1024;
const LONGEST_PROMPT_BYTES = 16 * 1024;
/** stderr is read first: an agent's log there may announce a call whose end comes on stdout. */
const PIPES: Pipe[] = ["stderr", "stdout"];

/** All runs wait here for a turn of the event loop each, so that a timer waits for one piece at the most. */
const parsingTurns = pLimit(1);

/**
 * Turns a run's output files into batches of events, a slice at a time. Their content is read and written off the main
 * thread, since a disk can take seconds over it. It holds no descriptor between reads, which must not overlap.
 */
export class OutputReader {
  readonly #files: RunFiles;
  readonly #secrets: Secrets;
  readonly #time: Time;
  readonly #parser: OutputParser | null;
  readonly #warnings = new Set<string>();
  readonly #transcript: Transcript | null;
  readonly #splitters = { stdout: new LineSplitter(), stderr: new LineSplitter() };
  readonly #offsets: RunFacts["cursor"];
  /** Reads that an earlier daemon made after it last saved the run. They are made again, at their own times. */
  #marks: Mark[] = [];
  /** The files' sizes at adoption, and when they last changed. No daemon saw those bytes arrive. */
  readonly #unseen = { stdout: 0, stderr: 0, at: 0 };
  readonly #changedAt: Partial<Record<Pipe, number>> = {};
  #lastMs: number;
  /** The text of the deltas since the last event of another kind. */
  #deltas: string | null = null;
  /** The end of the text before those, held back while it could be the start of a secret. */
  #held = "";
  /** The clock's reading at run time zero. */
  origin: number;
  /** Whether output was still waiting after the last read. */
  behind = false;
  /** Whether the command has been seen to empty one of its own output files. */
  truncated = false;

  constructor(run: RunFacts, files: RunFiles, secrets: Secrets, time: Time) {
    this.#files = files;
    this.#secrets = secrets;
    this.#time = time;
    this.origin = run.origin;
    this.#parser = needsLines(run.dialect) ? new OutputParser(run.dialect, (text) => this.#warnings.add(text)) : null;
    this.#transcript = run.dialect.like ? new Transcript() : null;
    this.#offsets = { ...run.cursor };
    this.#lastMs = run.progress.last?.ms ?? 0;
  }

  /** The bytes read so far. */
  get position(): number {
    return this.#offsets.stdout + this.#offsets.stderr;
  }

  /** The bytes printed so far. */
  get size(): number {
    return this.#files.size("stdout") + this.#files.size("stderr");
  }

  get hasUnread(): boolean {
    return PIPES.some((pipe) => {
      const { size, mtimeMs } = this.#stat(pipe);
      return size !== this.#offsets[pipe] || mtimeMs > (this.#changedAt[pipe] ?? mtimeMs);
    });
  }

  /** Before the first read of a run that an earlier daemon began. */
  async adopt(): Promise<void> {
    this.#marks = (await readMarks(this.#files, this.#offsets.timing)).reverse();
    const noted = this.#marks[0] ?? this.#offsets;
    for (const pipe of PIPES) {
      const { size, mtimeMs } = this.#stat(pipe);
      this.#unseen[pipe] = size;
      if (size > noted[pipe]) this.#unseen.at = Math.max(this.#unseen.at, mtimeMs);
    }
    // A crash may have come between writing the transcript and noting so, or in the middle of the note.
    for (const name of ["transcript", "timing"] as const) {
      if (this.#files.size(name) > noted[name]) await truncate(this.#files.path(name), noted[name]);
    }
  }

  /** The next slice, or null if there is nothing new. */
  async read(): Promise<OutputBatch | null> {
    const mark = this.#marks.at(-1);
    const events: AgentEvent[] = [];
    const sizes = mark ?? { stdout: this.#measure("stdout", events), stderr: this.#measure("stderr", events) };
    const offsets = this.#offsets;
    this.behind = false;
    if (!mark && events.length === 0 && sizes.stdout <= offsets.stdout && sizes.stderr <= offsets.stderr) return null;
    const old = offsets.stdout < this.#unseen.stdout || offsets.stderr < this.#unseen.stderr;
    const grown = PIPES.filter((pipe) => offsets[pipe] < sizes[pipe]);
    await this.#readUpTo(mark || !old ? sizes : this.#unseen, events);
    this.#marks.pop();
    for (const pipe of grown) if (offsets[pipe] >= sizes[pipe]) this.#findPrompt(pipe, old, events);
    this.behind = Boolean(mark) || offsets.stdout < sizes.stdout || offsets.stderr < sizes.stderr;
    // Output printed while no daemon ran is dated by its file's last change, so that it does not pass for new progress.
    const ageMs = old ? Math.max(0, this.#time.epoch() - this.#unseen.at) : 0;
    return this.#batch(events, sizes.stdout + sizes.stderr, ageMs, mark);
  }

  /** What was left without a newline when the run ended. */
  async finish(): Promise<OutputBatch | null> {
    const events: AgentEvent[] = [];
    for (const pipe of PIPES) this.#parseLines(this.#splitters[pipe].end(), pipe, events);
    this.#release(events, true);
    return events.length > 0 ? this.#batch(events, this.position, 0) : null;
  }

  /**
   * A file's size. On Linux, `>/dev/stderr` opens the file itself and empties it, so a file can shrink, or change and
   * stay the same size. What it held is lost, but the command is alive.
   */
  #measure(pipe: Pipe, events: AgentEvent[]): number {
    const { size, mtimeMs } = this.#stat(pipe);
    const touched = mtimeMs > (this.#changedAt[pipe] ?? mtimeMs);
    this.#changedAt[pipe] = mtimeMs;
    if (size < this.#offsets[pipe]) {
      this.truncated = true;
      this.#splitters[pipe].end();
      this.#offsets[pipe] = 0;
      this.#unseen[pipe] = 0;
    } else if (touched && size > 0 && size === this.#offsets[pipe] && !this.#parser)
      events.push({ type: "output", bytes: 0 });
    return size;
  }

  #stat(pipe: Pipe): { size: number; mtimeMs: number } {
    return statSync(this.#files.path(pipe), { throwIfNoEntry: false }) ?? { size: 0, mtimeMs: 0 };
  }

  async #readUpTo(ends: Record<Pipe, number>, events: AgentEvent[]): Promise<void> {
    const offsets = this.#offsets;
    const pipes = PIPES.filter((pipe) => offsets[pipe] < ends[pipe]);
    if (!this.#parser) {
      for (const pipe of pipes) {
        events.push({ type: "output", bytes: ends[pipe] - offsets[pipe] });
        offsets[pipe] = ends[pipe];
      }
      return;
    }
    // Nothing is parsed until both are read, so that a read that fails loses nothing.
    const slices = new Map<Pipe, Buffer>();
    for (const pipe of pipes) {
      const end = Math.min(ends[pipe], offsets[pipe] + SLICE_BYTES);
      slices.set(pipe, await readRange(this.#files.path(pipe), offsets[pipe], end));
    }
    for (const [pipe, slice] of slices) await this.#parseSlice(slice, pipe, events);
  }

  async #parseSlice(slice: Buffer, pipe: Pipe, events: AgentEvent[]): Promise<void> {
    for (let at = 0, spentMs = 0; at < slice.length && spentMs < SLICE_MS; at += PIECE_BYTES) {
      await parsingTurns(() => setImmediate());
      const [piece, began] = [slice.subarray(at, at + PIECE_BYTES), performance.now()];
      this.#offsets[pipe] += piece.length;
      this.#parseLines(this.#splitters[pipe].push(piece), pipe, events);
      spentMs += performance.now() - began;
    }
  }

  #parseLines(lines: (string | null)[], pipe: Pipe, events: AgentEvent[]): void {
    const masked = lines.filter((line) => line !== null).map((line) => this.#secrets.mask(line));
    const parsed = this.#parser?.parse(masked, pipe) ?? [];
    let next = 0;
    for (const line of lines) {
      if (line === null) events.push({ type: "skipped" });
      else for (const event of parsed[next++] ?? []) this.#admit(event, events);
    }
    this.#release(events, false);
  }

  /** A prompt usually has no newline. `old` output is from before an adoption, and may have been answered since. */
  #findPrompt(pipe: Pipe, old: boolean, events: AgentEvent[]): void {
    if (old && PIPES.some((other) => (this.#changedAt[other] ?? 0) > (this.#changedAt[pipe] ?? Infinity))) return;
    const text = this.#secrets.mask(this.#splitters[pipe].unfinished(LONGEST_PROMPT_BYTES));
    if (!text || !this.#parser?.isPrompt(text, pipe)) return;
    events.push({ type: "waiting", prompt: plainText(text.slice(0, text.length - this.#secrets.unsure(text))) });
  }

  /** A model prints a secret a few characters at a time, so deltas are masked as the one text that they add up to. */
  #admit(event: AgentEvent, events: AgentEvent[]): void {
    if (event.type === "text") {
      this.#deltas = (this.#deltas ?? "") + event.text;
      return;
    }
    // Text may go on after noise or a count of tokens. Anything else ends it.
    this.#release(events, event.type !== "noise" && event.type !== "usage");
    events.push(event);
  }

  #release(events: AgentEvent[], whole: boolean): void {
    if (this.#deltas === null && !(whole && this.#held)) return;
    const text = this.#secrets.mask(this.#held + (this.#deltas ?? ""));
    const sure = text.length - (whole ? 0 : this.#secrets.unsure(text));
    events.push({ type: "text", text: text.slice(0, sure) });
    this.#held = text.slice(sure);
    this.#deltas = null;
  }

  async #batch(events: AgentEvent[], bytes: number, ageMs: number, mark?: Mark): Promise<OutputBatch> {
    const offsets = this.#offsets;
    const nowMs = this.#time.now() - this.origin;
    const ms = Math.max(this.#lastMs, mark?.ms ?? nowMs - ageMs);
    const at = Math.round(this.#time.epoch() - (nowMs - ms));
    const text = this.#transcript?.write(events) ?? "";
    if (mark) {
      Object.assign(offsets, { transcript: mark.transcript, timing: mark.timing });
      if (offsets.stdout < mark.stdout || offsets.stderr < mark.stderr) this.#repeatMark(mark);
    } else {
      await this.#append("transcript", text);
      await this.#append("timing", formatMark(ms, offsets));
    }
    this.#lastMs = ms;
    const stdout = offsets.stdout - this.#splitters.stdout.pending;
    const stderr = offsets.stderr - this.#splitters.stderr.pending;
    const cursor = { ...offsets, stdout, stderr };
    const printedAt = Math.min(at, Math.round(Math.max(0, ...Object.values(this.#changedAt))) || at);
    return { events, bytes, cursor, ms, at, printedAt, replayed: Boolean(mark), warnings: [...this.#warnings] };
  }

  /** A cursor stands at the start of a line, so the first mark after it can be more than one slice ahead. */
  #repeatMark(mark: Mark): void {
    if (this.#files.size("stdout") >= mark.stdout && this.#files.size("stderr") >= mark.stderr) this.#marks.push(mark);
  }

  async #append(name: "transcript" | "timing", text: string): Promise<void> {
    if (!text) return;
    try {
      await appendFile(this.#files.path(name), text, { mode: 0o600 });
      this.#offsets[name] += Buffer.byteLength(text);
    } catch {
      // These serve people and replays. On a full disk the watchdog goes on without them.
      this.#offsets[name] = this.#files.size(name);
    }
  }
}
