// Reads the next tasks from each kind of source.

import { parseListing } from "../actors/source/listing.ts";
import { planText } from "../actors/workspace/ticks.ts";
import { LIMITS } from "../contract/limits.ts";
import { Refusal } from "../contract/refusal.ts";
import type { PlanItem, StoredRequest } from "../machines/iteration/job.ts";
import type { Feed } from "../machines/loop/effects.ts";
import type { LoopFacts } from "../machines/loop/facts.ts";
import { readUserFile } from "../os/files.ts";
import { shortHash } from "../os/project.ts";
import { RunFiles } from "../os/run-files.ts";
import { resolveSettings } from "../settings/setting.ts";
import { SETTINGS } from "../settings/table/index.ts";
import type { TaskRecord } from "../store/task-record.ts";
import { withNewlines } from "../text/text.ts";
import type { Services } from "./services.ts";

const MOST_AT_ONCE = 100;

type SourceServices = Pick<Services, "store" | "stateDir" | "runs">;

interface Candidate {
  /** Made from the source alone, so that a task is queued once however often the source is read. */
  id: string;
  request: StoredRequest;
  /** The task's own text, without the loop's prompt before it. */
  subject?: string;
  priority?: number;
  env?: Record<string, string>;
}

type Found = { candidates: Candidate[] } & Partial<Pick<Feed, "unticked" | "skipped">>;

/** `runId` is the run of the source command, if the loop has one. */
export async function readSource(services: SourceServices, loop: LoopFacts, runId: string | null): Promise<Found> {
  const { source } = loop;
  switch (source.kind) {
    case "queue":
      return { candidates: [] };
    case "repeat":
      return nextPass(services, loop, source.file);
    case "plan":
      return nextItem(services, loop, source.file);
    case "command":
      return listedTasks(services, loop, runId ?? "");
  }
}

function nextPass({ store }: SourceServices, loop: LoopFacts, file: string | undefined): Found {
  const prompt = file ? withNewlines(readUserFile(file, LIMITS.requestBytes)) : loop.request.prompt;
  if (file && !prompt?.trim()) throw new Refusal(400, `${file} is empty. Write the prompt in it.`, "promptFile");
  let pass = loop.iterations + 1;
  while (store.tasks.get(`${loop.id}-${pass}`)) pass++;
  return { candidates: [{ id: `${loop.id}-${pass}`, request: { prompt, origin: "repeat" } }] };
}

async function nextItem({ store }: SourceServices, loop: LoopFacts, file: string): Promise<Found> {
  const { readPlan } = await import("../actors/source/plan.ts");
  const { land, target } = resolveSettings(SETTINGS.queued, [loop.request, loop.defaults.serve, loop.defaults.config]);
  const items = readPlan(await planText(file, land === "merge" ? (target ?? loop.request.branch ?? null) : null), file);
  const unchecked = items.filter(({ checked }) => !checked);

  // An item's latest task may come from an earlier round, or from an earlier loop if its finished work was kept.
  const key = ({ text, occurrence }: PlanItem) => `${occurrence} ${text}`;
  const taken = new Map(store.tasks.ofPlan(file, loop.id).map(({ item, record }) => [key(item), record]));
  const triedThisRound = (record: TaskRecord) =>
    record.loopId === loop.id && (record.endedAt ?? Infinity) >= loop.resumed.at;
  const next = unchecked.find((item) => {
    const record = taken.get(key(item));
    return !item.waits && !(record && triedThisRound(record));
  });
  if (!next) {
    const undone = unchecked.filter((item) => taken.get(key(item))?.status === "succeeded");
    return { candidates: [], unticked: undone.map(({ text }) => text) };
  }

  const { text, occurrence, isPrefix, prompt } = next;
  const earlier = taken.get(key(next));
  const id =
    earlier && hasFinishedWork(earlier) ? earlier.id : shortHash(`${loop.id} ${loop.resumed.times} ${key(next)}`, 10);
  const planItem = { file, text, occurrence, isPrefix };
  return {
    candidates: [{ id, subject: prompt, request: { prompt: afterPreamble(loop, prompt), planItem, origin: "plan" } }],
  };
}

function listedTasks({ store, stateDir, runs }: SourceServices, loop: LoopFacts, runId: string): Found {
  if (new RunFiles(stateDir, runId).size("stdout") > LIMITS.requestBytes)
    throw new Refusal(413, "the source command printed more than 16 MiB. Have it list fewer tasks at a time");
  const candidates: Candidate[] = [];
  const skipped: string[] = [];
  for (const { id: given, priority, env, ...work } of parseListing(runs.listing)) {
    const id = given ?? shortHash(JSON.stringify(work), 10);
    const earlier = store.tasks.get(id);
    // A line with a command of its own does not inherit the loop's agent.
    const agent = work.command ? { agent: work.agent } : {};
    const request = { ...work, ...agent, prompt: afterPreamble(loop, work.prompt), origin: "source" as const };
    if (!earlier || (hasFinishedWork(earlier) && (earlier.endedAt ?? 0) < loop.resumed.at))
      candidates.push({ id, request, subject: work.prompt, priority, env });
    else if (earlier.loopId !== loop.id) skipped.push(id);
  }
  return {
    candidates: candidates.sort((a, b) => (b.priority ?? 0) - (a.priority ?? 0)).slice(0, MOST_AT_ONCE),
    skipped,
  };
}

/** Such a task is queued again in place of a new one, so that its work is not paid for twice. */
function hasFinishedWork({ status, facts }: TaskRecord): boolean {
  return status === "failed" && facts?.finished === true;
}

function afterPreamble({ request }: LoopFacts, prompt = ""): string {
  return [request.prompt, prompt].filter(Boolean).join("\n\n");
}
