import { appendFileSync, closeSync, openSync, readSync, statSync, truncateSync } from "node:fs";
import type { AgentEvent } from "../../agents/events.ts";
import { LineSplitter } from "../../agents/lines.ts";
import { needsLines, OutputParser, type Pipe } from "../../agents/parser.ts";
import { Transcript } from "../../agents/transcript.ts";
import type { Time } from "../../machines/time.ts";
import type { OutputBatch } from "../../machines/worker/effects.ts";
import type { RunFacts } from "../../machines/worker/facts.ts";
import type { RunFiles } from "../../os/run-files.ts";
import { plainText } from "../../text/text.ts";
import type { Secrets } from "../secrets.ts";
import { formatMark, type Mark, readMarks } from "./timing.ts";

/** The most that one read takes of each file. It is a few milliseconds of parsing. */
const SLICE_BYTES = 384 * 1024;
/** A read stops early after this long, which only a slow pattern takes. */
const SLICE_MS = 25;
/** A slice is parsed in pieces, since small strings are cheaper to garbage-collect. */
const PIECE_BYTES = 32 * 1024;
const LONGEST_PROMPT_BYTES = 16 * 1024;
const slice = Buffer.allocUnsafe(SLICE_BYTES);
/** stderr is read first: an agent's log there may announce a call whose end comes on stdout. */
const PIPES: Pipe[] = ["stderr", "stdout"];

/** Turns a run's output files into batches of events, a slice at a time. It holds no descriptor between reads. */
export class OutputReader {
  readonly #files: RunFiles;
  readonly #secrets: Secrets;
  readonly #time: Time;
  readonly #origin: number;
  readonly #parser: OutputParser | null;
  readonly #warnings = new Set<string>();
  readonly #transcript: Transcript | null;
  readonly #splitters = { stdout: new LineSplitter(), stderr: new LineSplitter() };
  readonly #offsets: RunFacts["cursor"];
  /** Reads that an earlier daemon made after it last saved the run. They are made again, at their own times. */
  readonly #marks: Mark[];
  /** The files' sizes at adoption, and when they last changed. No daemon saw those bytes arrive. */
  readonly #unseen = { stdout: 0, stderr: 0, at: 0 };
  readonly #changedAt: Partial<Record<Pipe, number>> = {};
  #lastMs: number;
  /** The text of the deltas since the last event of another kind. */
  #deltas: string | null = null;
  /** The end of the text before those, held back while it could be the start of a secret. */
  #held = "";
  /** Whether output was still waiting after the last read. */
  behind = false;
  /** Whether the command has been seen to empty one of its own output files. */
  truncated = false;

  constructor(run: RunFacts, files: RunFiles, secrets: Secrets, time: Time, adopted: boolean) {
    this.#files = files;
    this.#secrets = secrets;
    this.#time = time;
    this.#origin = run.origin;
    this.#parser = needsLines(run.dialect) ? new OutputParser(run.dialect, (text) => this.#warnings.add(text)) : null;
    this.#transcript = run.dialect.like ? new Transcript() : null;
    this.#offsets = { ...run.cursor };
    this.#lastMs = run.progress.last?.ms ?? 0;
    this.#marks = adopted ? readMarks(files, run.cursor.timing).reverse() : [];
    if (adopted) this.#adopt();
  }

  /** The bytes read so far. */
  get position(): number {
    return this.#offsets.stdout + this.#offsets.stderr;
  }

  /** The next slice, or null if there is nothing new. */
  read(): OutputBatch | null {
    const mark = this.#marks.pop();
    const events: AgentEvent[] = [];
    const sizes = mark ?? { stdout: this.#measure("stdout", events), stderr: this.#measure("stderr", events) };
    const offsets = this.#offsets;
    this.behind = false;
    if (!mark && events.length === 0 && sizes.stdout <= offsets.stdout && sizes.stderr <= offsets.stderr) return null;
    const old = offsets.stdout < this.#unseen.stdout || offsets.stderr < this.#unseen.stderr;
    const grown = PIPES.filter((pipe) => offsets[pipe] < sizes[pipe]);
    for (const pipe of PIPES) this.#readPipe(pipe, mark || !old ? sizes[pipe] : this.#unseen[pipe], events);
    for (const pipe of grown) if (offsets[pipe] >= sizes[pipe]) this.#findPrompt(pipe, old, events);
    this.behind = Boolean(mark) || offsets.stdout < sizes.stdout || offsets.stderr < sizes.stderr;
    // Output printed while no daemon ran is dated by its file's last change, so that it does not pass for new progress.
    const ageMs = old ? Math.max(0, this.#time.epoch() - this.#unseen.at) : 0;
    return this.#batch(events, sizes.stdout + sizes.stderr, ageMs, mark);
  }

  /** What was left without a newline when the run ended. */
  finish(): OutputBatch | null {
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
    const { size = 0, mtimeMs = 0 } = statSync(this.#files.path(pipe), { throwIfNoEntry: false }) ?? {};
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

  #adopt(): void {
    for (const pipe of PIPES) {
      const stat = statSync(this.#files.path(pipe), { throwIfNoEntry: false });
      this.#unseen[pipe] = stat?.size ?? 0;
      if (stat && stat.size > (this.#marks[0] ?? this.#offsets)[pipe])
        this.#unseen.at = Math.max(this.#unseen.at, stat.mtimeMs);
    }
    // A crash may have come between writing the transcript and noting so, or in the middle of the note.
    const noted = this.#marks[0] ?? this.#offsets;
    for (const name of ["transcript", "timing"] as const) {
      if (this.#files.size(name) > noted[name]) truncateSync(this.#files.path(name), noted[name]);
    }
  }

  #readPipe(pipe: Pipe, end: number, events: AgentEvent[]): void {
    const start = this.#offsets[pipe];
    if (end <= start) return;
    if (!this.#parser) {
      events.push({ type: "output", bytes: end - start });
      this.#offsets[pipe] = end;
      return;
    }
    const fd = openSync(this.#files.path(pipe), "r");
    try {
      const length = readSync(fd, slice, 0, Math.min(SLICE_BYTES, end - start), start);
      const until = performance.now() + SLICE_MS;
      for (let at = 0; at < length && (at === 0 || performance.now() < until); at += PIECE_BYTES) {
        const piece = slice.subarray(at, Math.min(length, at + PIECE_BYTES));
        this.#offsets[pipe] += piece.length;
        this.#parseLines(this.#splitters[pipe].push(piece), pipe, events);
      }
    } finally {
      closeSync(fd);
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

  #batch(events: AgentEvent[], bytes: number, ageMs: number, mark?: Mark): OutputBatch {
    const offsets = this.#offsets;
    const nowMs = this.#time.now() - this.#origin;
    const ms = Math.max(this.#lastMs, mark?.ms ?? nowMs - ageMs);
    const text = this.#transcript?.write(events) ?? "";
    if (mark) {
      Object.assign(offsets, { transcript: mark.transcript, timing: mark.timing });
      if (offsets.stdout < mark.stdout || offsets.stderr < mark.stderr) this.#repeatMark(mark);
    } else {
      this.#append("transcript", text);
      this.#append("timing", formatMark(ms, offsets));
    }
    this.#lastMs = ms;
    const stdout = offsets.stdout - this.#splitters.stdout.pending;
    const stderr = offsets.stderr - this.#splitters.stderr.pending;
    const at = Math.round(this.#time.epoch() - (nowMs - ms));
    const cursor = { ...offsets, stdout, stderr };
    return { events, bytes, cursor, ms, at, replayed: Boolean(mark), warnings: [...this.#warnings] };
  }

  /** A cursor stands at the start of a line, so the first mark after it can be more than one slice ahead. */
  #repeatMark(mark: Mark): void {
    if (this.#files.size("stdout") >= mark.stdout && this.#files.size("stderr") >= mark.stderr) this.#marks.push(mark);
  }

  #append(name: "transcript" | "timing", text: string): void {
    if (!text) return;
    try {
      appendFileSync(this.#files.path(name), text, { mode: 0o600 });
      this.#offsets[name] += Buffer.byteLength(text);
    } catch {
      // These serve people and replays. On a full disk the watchdog goes on without them.
      this.#offsets[name] = this.#files.size(name);
    }
  }
}
