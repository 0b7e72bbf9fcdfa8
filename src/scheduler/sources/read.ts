// Reads the next tasks from each kind of source.

import { LIMITS } from "../../contract/limits.ts";
import { Refusal } from "../../contract/refusal.ts";
import type { Loop } from "../../machines/driver/facts.ts";
import { readUserFile } from "../../os/files.ts";
import { shortHash } from "../../os/project.ts";
import { RunFiles } from "../../os/run-files.ts";
import { dependenciesFirst } from "../../plan/graph.ts";
import { parseListing } from "../../plan/listing.ts";
import type { Services } from "../../project/services.ts";
import { withNewlines } from "../../text/text.ts";
import { accepts } from "../at-rest.ts";
import { afterPreamble, type Candidate, type Found } from "./candidates.ts";
import { nextItem } from "./plan.ts";

const MOST_AT_ONCE = 100;

type SourceServices = Pick<Services, "store" | "stateDir" | "runs">;

/** `runId` is the run of the source command, if the loop has one. */
export async function readSource(services: SourceServices, loop: Loop, runId: string | null): Promise<Found> {
  const { source } = loop;
  switch (source.kind) {
    case "queue":
      return { candidates: [] };
    case "repeat":
      return nextPass(services, loop, source.file);
    case "plan":
      return nextItem(services.store, loop, source.file);
    case "command":
      return listedTasks(services, loop, runId ?? "");
  }
}

async function nextPass({ store }: SourceServices, loop: Loop, file: string | undefined): Promise<Found> {
  const prompt = file ? withNewlines(await readUserFile(file, LIMITS.requestBytes)) : loop.request.prompt;
  if (file && !prompt?.trim()) throw new Refusal(400, `${file} is empty. Write the prompt in it.`, "promptFile");
  let pass = loop.iterations + 1;
  while (store.tasks.get(`${loop.id}-${pass}`)) pass++;
  return { candidates: [{ id: `${loop.id}-${pass}`, request: { prompt, origin: "repeat" } }] };
}

function listedTasks({ store, stateDir, runs }: SourceServices, loop: Loop, runId: string): Found {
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
    if (!earlier || (accepts(earlier, "takeUp") && (earlier.endedAt ?? 0) < loop.resumed.at))
      candidates.push({ id, request, subject: work.prompt, priority, env });
    else if (earlier.loopId !== loop.id) skipped.push(id);
  }
  return { candidates: inOrder(store, candidates).slice(0, MOST_AT_ONCE), skipped };
}

/** By priority, but each after the listed tasks that it depends on. Refuses an unknown id or a cycle. */
function inOrder({ tasks }: SourceServices["store"], candidates: Candidate[]): Candidate[] {
  const listed = new Map(candidates.map((candidate) => [candidate.id, candidate]));
  const needs = ({ id, request }: Candidate) =>
    (request.after ?? []).flatMap((earlier) => {
      if (listed.has(earlier) || tasks.get(earlier)) return listed.get(earlier) ?? [];
      throw new Refusal(400, `the source lists ${id} after ${earlier}, but no task has that id. List that task too`);
    });
  const refuse = (cycle: Candidate[]) => {
    const ids = cycle.slice(0, 10).map(({ id }) => id);
    return new Refusal(400, `the source lists tasks that wait for each other in a cycle: ${ids.join(" after ")}`);
  };
  return dependenciesFirst(
    candidates.toSorted((a, b) => (b.priority ?? 0) - (a.priority ?? 0)),
    needs,
    refuse,
  );
}
