import { TEXT_KEPT } from "../../contract/limits.ts";
import type { Entry } from "../../contract/row.ts";
import type { BudgetName } from "../../settings/budgets.ts";
import { oneLine } from "../../text/text.ts";
import { clocksOf, repeatsIn } from "./activity.ts";
import type { Read } from "./effects.ts";
import { renewCalls } from "./open-calls.ts";
import type { Progress } from "./progress-facts.ts";
import { findRepeatedText, textRepeats } from "./repeated-text.ts";
import { closeRequests } from "./requests.ts";

export type FinishedCall = Omit<Entry<"tool">, "event" | "runId" | "taskId">;

/** One read of output on its way into `Progress`. A read can hold thousands of events, so they all change one draft. */
export class Fold {
  readonly draft: Progress;
  readonly batch: Read;
  readonly calls: FinishedCall[] = [];
  readonly #before: Progress;
  readonly #livingAgents = new Set<string>();
  /** The latest progress in this read, in words. */
  #what: string | null = null;
  /** How many characters this read has added to the message that is under way. */
  #addedText = 0;

  constructor(before: Progress, batch: Read) {
    this.#before = before;
    this.batch = batch;
    this.draft = { ...before, noise: { ...before.noise } };
  }

  /** Notes a sign of life, which resets the budgets for silence. */
  progress(what: string, bytes = 0, within?: string): void {
    const { draft } = this;
    this.#what = what;
    if (within) this.#livingAgents.add(within);
    draft.resets++;
    draft.meaningfulBytes += bytes;
    draft.thinkingMs = null;
    draft.noise.lines = 0;
    draft.noise.last = null;
    closeRequests(draft, ({ id }) => id === undefined);
  }

  /** Notes progress that also ends a series of retries. Deltas do not: a stream that drops for ever has them too. */
  completed(what: string, bytes = 0, within?: string): void {
    this.progress(what, bytes, within);
    this.draft.retryingMs = null;
    this.draft.fault = null;
  }

  /** If there is a result, starts the wait for the process's exit, or for its next turn, afresh. */
  renewResult(): void {
    const { draft, batch } = this;
    if (draft.result) draft.result = { ...draft.result, ms: batch.ms };
  }

  addText(text: string): void {
    this.draft.text += text;
    this.#addedText += text.length;
  }

  /** Replaces the message that was under way. */
  setText(text: string): void {
    this.draft.text = text;
    this.draft.repeatedText = null;
    this.#addedText = 0;
  }

  finish(): Progress {
    const { draft } = this;
    const { bytes, at, ms } = this.batch;
    if (bytes > draft.bytes) Object.assign(draft, { bytes, outputAt: at });
    if (this.#addedText > 0) {
      draft.repeatedText = findRepeatedText(draft.text, this.#addedText, draft.repeatedText);
      if (textRepeats(draft.repeatedText) > 1) this.#what = `text: ${draft.text.slice(-120)}`;
    }
    draft.text = draft.text.slice(-TEXT_KEPT);
    if (this.#what !== null) {
      draft.last = { what: oneLine(this.#what), at, ms };
      draft.repeatingMs = repeatsIn(draft) > 1 ? (draft.repeatingMs ?? this.#before.last?.ms ?? 0) : undefined;
      renewCalls(draft, this.#livingAgents, ms);
      if (this.#livingAgents.size > 0) this.renewResult();
    }
    if (draft.noise.last !== null) draft.noise.last = oneLine(draft.noise.last);
    for (const [budget, since] of Object.entries(clocksOf(this.#before)) as [BudgetName, number][]) {
      if (ms - since > (draft.peaks[budget] ?? 0)) draft.peaks = { ...draft.peaks, [budget]: ms - since };
    }
    return draft;
  }
}
