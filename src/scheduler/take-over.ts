// Makes a shared loop's tasks this host's own, from their replicas and the project's remote.

import { join } from "node:path";
import { checkoutAt } from "../git/checkout.ts";
import { fetchCommit } from "../git/exchange.ts";
import { type Checkout, git, write } from "../git/git.ts";
import { followUpstream } from "../landing/land.ts";
import { verdictsOnceLanded } from "../machines/task/merging.ts";
import { HANDED_IN, hasLanded, type SavedTask, SUCCEEDED } from "../machines/task/record.ts";
import type { Services } from "../project/services.ts";
import { resolveLanding } from "../settings/landing.ts";
import { newId } from "../text/ids.ts";
import type { Replica, SharedLoop } from "./shared/records.ts";

type Here = Pick<Services, "store" | "root" | "stateDir">;

/** Throws if this host's checkout cannot be brought up to what has landed. */
export async function takeOverTasks(here: Here, { loop }: SharedLoop, replicas: Replica[]): Promise<void> {
  const { store, root } = here;
  const repo = await checkoutAt(root);
  const { land, target = loop.request.branch } = resolveLanding([
    loop.request,
    loop.defaults.serve,
    loop.defaults.config,
  ]);
  const merges = land === "merge" && target !== undefined;
  if (merges) await followUpstream(repo, target, process.env);
  const landed = merges ? await landedSince(repo, target, loop.startedAt) : new Map<string, string>();
  for (const replica of replicas.toSorted((a, b) => a.record.seq - b.record.seq)) {
    const { record, task, runs, messages } = replica;
    // This host has owned the loop before, and no other has since.
    if (store.tasks.get(record.id)) continue;
    const commit = record.endedAt === null && !record.facts?.landings.length ? landed.get(record.id) : undefined;
    const facts = record.facts && (await factsHere(here, repo, replica, record.facts, commit));
    const status = commit ? "succeeded" : record.endedAt === null ? "queued" : record.status;
    for (const run of runs) if (run.end) store.runs.save(run);
    store.db.commit(() => {
      store.tasks.insert(withRoot(task, replica.root, root));
      store.tasks.move(record.id, status, null, record.endedAt ?? undefined);
      store.tasks.writeFacts(record.id, facts);
      store.tasks.markRetried(record.id, record.retriedByHand);
      store.messages.write(record.id, messages);
    });
  }
}

/** The value with its folders and files moved from one host's project to another's. */
export function withRoot<Value>(value: Value, from: string, to: string): Value {
  return JSON.parse(JSON.stringify(value), (key, field) => {
    const isInProject =
      (key === "cwd" || key === "file") && typeof field === "string" && `${field}/`.startsWith(`${from}/`);
    return isInProject ? to + field.slice(from.length) : field;
  });
}

/** The last owner may have died between a landing and its record. The commits name their tasks. */
async function landedSince(repo: Checkout, target: string, since: number): Promise<Map<string, string>> {
  const format = "--format=%H %(trailers:key=Unwedge-Task,valueonly,separator=%x20)";
  const log = await git(repo, [
    "log",
    "--no-show-signature",
    format,
    `--since=${Math.floor(since / 1000) - 3600}`,
    `refs/heads/${target}`,
    "--",
  ]);
  return new Map(log.split("\n").map((line) => [line.slice(line.indexOf(" ") + 1), line.slice(0, line.indexOf(" "))]));
}

/** What was pushed becomes a branch, from which a workspace is made when the task next needs one. */
async function factsHere(
  { root, stateDir }: Here,
  repo: Checkout,
  { record }: Replica,
  facts: SavedTask,
  landedAs?: string,
) {
  const { pushed, attempt } = facts;
  const old = facts.workspace?.worktree;
  const path = join(stateDir, "worktrees", newId());
  const worktree = old && { ...old, path, repo: root, branch: `${old.branch}-${newId().slice(0, 4)}` };
  const elsewhere = {
    ...facts,
    workspace: worktree ? { cwd: path, worktree } : null,
    session: null,
    run: null,
    unannouncedRunId: null,
    entry: undefined,
    leftQueue: undefined,
    trials: [],
  };
  if (landedAs)
    return {
      ...elsewhere,
      work: facts.work ?? HANDED_IN,
      verdicts: verdictsOnceLanded(facts),
      loan: undefined,
      waiting: null,
      stop: null,
      ending: SUCCEEDED,
      landings: [{ attempt, commit: landedAs }],
    };
  if (hasLanded(facts)) return elsewhere;

  if (pushed && worktree) {
    await fetchCommit(repo, record.id, pushed.commit);
    await write(repo, ["update-ref", `refs/heads/${worktree.branch}`, pushed.commit]);
  }
  const kept = {
    ...elsewhere,
    workspace: pushed ? elsewhere.workspace : null,
    work: pushed?.attempt === attempt ? facts.work : null,
  };
  const waiting = kept.work && facts.waiting;
  return record.endedAt === null ? ({ ...kept, stage: "working", setUp: false, waiting } satisfies SavedTask) : kept;
}
