// What reading a loop's source gives, whatever its kind.

import type { Feed } from "../../machines/driver/effects.ts";
import type { LoopFacts } from "../../machines/driver/facts.ts";
import type { StoredRequest } from "../../machines/task/job.ts";
import type { TaskRecord } from "../../store/task-record.ts";

export interface Candidate {
  /** Made from the source alone, so that a task is queued once however often the source is read. */
  id: string;
  request: StoredRequest;
  /** The task's own text, without the loop's prompt before it. */
  subject?: string;
  priority?: number;
  env?: Record<string, string>;
}

export interface Found extends Partial<Pick<Feed, "unticked" | "skipped" | "heldBack" | "planSize" | "passedOver">> {
  candidates: Candidate[];
  /** Tasks from before this loop that are still at work on its items. */
  unended?: TaskRecord[];
}

/** A task's own prompt, with its loop's before it. */
export function afterPreamble({ request }: LoopFacts, prompt = ""): string {
  return [request.prompt, prompt].filter(Boolean).join("\n\n");
}
