import { parseListing } from "../actors/source/listing.ts";
import { LIMITS } from "../contract/limits.ts";
import { Refusal } from "../contract/refusal.ts";
import type { StoredRequest } from "../machines/iteration/job.ts";
import type { Feed, FeedInput } from "../machines/loop/effects.ts";
import type { LoopFacts } from "../machines/loop/facts.ts";
import { readUserFile } from "../os/files.ts";
import { shortHash } from "../os/project.ts";
import { RunFiles } from "../os/run-files.ts";
import { withNewlines } from "../text/text.ts";
import type { Jobs } from "./jobs.ts";
import type { Parts } from "./parts.ts";
import type { Queues } from "./queues.ts";

interface Candidate {
  /** Made from the source alone, so that a task is queued once however often the source is read. */
  id: string;
  request: StoredRequest;
  priority?: number;
  env?: Record<string, string>;
}

/** Moves a loop's next tasks from its source to the queue. */
export async function feed(parts: Parts, jobs: Jobs, queues: Queues, { loop, runId, peek }: FeedInput): Promise<Feed> {
  const { store, environments, config } = parts;
  if (loop.source.kind === "queue") return queues.counts().pending > 0 ? "waiting" : "dry";
  if (store.tasks.list({ loopId: loop.id, status: "queued", limit: 1 }).length > 0) return "waiting";
  await config.refresh().catch(() => {});
  const candidates = await candidatesOf(parts, loop, runId);
  if (candidates.length === 0 || peek) return candidates.length === 0 ? "dry" : "waiting";

  const { caller } = environments.given(loop.id);
  for (const { id, request, priority, env: extra } of candidates) {
    const task = jobs.newTask(id, { ...workOf(loop), ...request }, { caller, extra }, { priority, loopId: loop.id });
    environments.keep(id, { caller, extra });
    if (await queues.local.add(task))
      store.journal.append({ event: "task", taskId: id, status: "queued", title: task.title });
  }
  for (const { id } of candidates) await environments.sync(id);
  return "queued";
}

/** A task carries its loop's settings, so that it can be retried by hand once the loop is over. */
function workOf({ request }: LoopFacts): StoredRequest {
  const {
    promptFile,
    plan,
    source,
    until,
    concurrency,
    maxIterations,
    maxTime,
    maxCost,
    maxFailures,
    maxIdle,
    ...work
  } = request;
  return work;
}

export async function candidatesOf(
  { store, stateDir, runs }: Parts,
  loop: LoopFacts,
  runId: string | null,
): Promise<Candidate[]> {
  const { source, request, resumed } = loop;
  const isNew = ({ id }: { id: string }) => !store.tasks.get(id);
  const withPreamble = (prompt = "") => [request.prompt, prompt].filter(Boolean).join("\n\n");
  switch (source.kind) {
    case "queue":
      return [];
    case "repeat": {
      const prompt = source.file ? withNewlines(readUserFile(source.file, LIMITS.requestBytes)) : request.prompt;
      if (source.file && !prompt?.trim())
        throw new Refusal(400, `${source.file} is empty. Write the prompt in it.`, "promptFile");
      let pass = loop.iterations + 1;
      while (!isNew({ id: `${loop.id}-${pass}` })) pass++;
      return [{ id: `${loop.id}-${pass}`, request: { prompt } }];
    }
    case "plan": {
      const { readPlan } = await import("../actors/source/plan.ts");
      // Each item is tried once, and once more after each `resume`.
      const idOf = (text: string, occurrence: number, round: number) =>
        shortHash(`${loop.id} ${round} ${occurrence} ${text}`, 10);
      const done = (text: string, occurrence: number) =>
        Array.from({ length: resumed.times }, (_, round) => store.tasks.get(idOf(text, occurrence, round))).some(
          (task) => task && (task.status === "succeeded" || !task.endedAt),
        );
      const next = readPlan(source.file).find(
        ({ checked, waits, text, occurrence }) =>
          !checked && !waits && isNew({ id: idOf(text, occurrence, resumed.times) }) && !done(text, occurrence),
      );
      if (!next) return [];
      const { file, text, occurrence, isPrefix, prompt } = next;
      return [
        {
          id: idOf(text, occurrence, resumed.times),
          request: { prompt: withPreamble(prompt), planItem: { file, text, occurrence, isPrefix } },
        },
      ];
    }
    case "command": {
      const files = new RunFiles(stateDir, runId ?? "");
      if (files.size("stdout") > LIMITS.requestBytes)
        throw new Refusal(413, "the source command printed more than 16 MiB. Have it list fewer tasks at a time");
      const listed = parseListing(runs.listing).map(({ id, priority, env, ...work }) => ({
        id: id ?? shortHash(JSON.stringify(work), 10),
        request: { ...work, ...(work.command ? { agent: work.agent } : {}), prompt: withPreamble(work.prompt) },
        priority,
        env,
      }));
      return listed
        .filter(isNew)
        .sort((a, b) => (b.priority ?? 0) - (a.priority ?? 0))
        .slice(0, MOST_AT_ONCE);
    }
  }
}

const MOST_AT_ONCE = 100;
