// The merge queue's git steps.

import { buildCandidate } from "../landing/candidate.ts";
import { findHead } from "../landing/head.ts";
import { blockedBy, exitsFor, landCandidate } from "../landing/land.ts";
import type { BuildInput, TaskEntry } from "../machines/merge-queue/effects.ts";
import type { News } from "../machines/merge-queue/model.ts";
import type { Built } from "../machines/merge-queue/reconcile.ts";
import type { EffectDependencies } from "./dependencies.ts";
import { itemNow } from "./task/collect.ts";
import { submissionOf } from "./task/submission.ts";

export async function look(project: EffectDependencies, entries: TaskEntry[]): Promise<News> {
  const works = entries.map(({ task }) => submissionOf(project, task));
  const pushed = works.filter(({ push }) => push);
  const work = pushed[0] ?? works[0];
  const head = work ? await findHead(work, { fetch: true }) : null;
  return head === null || typeof head === "string" ? { head } : exitsFor(pushed, blockedBy(head));
}

export async function build(project: EffectDependencies, { entry, parent }: BuildInput): Promise<News> {
  const built = await buildCandidate(submissionOf(project, entry.task), parent);
  return "landed" in built
    ? exitsFor([entry], { why: "landed", commit: built.landed })
    : { builds: { [entry.id]: built } };
}

export async function land(project: EffectDependencies, entries: Built<TaskEntry>[]): Promise<News> {
  // The plan may have been edited while the check ran. The work then goes through its gates again.
  for (const { id, task } of entries)
    if (task.facts.work?.item !== (await itemNow(task))) return exitsFor([{ id }], { why: "outdated" });
  // The loop's next owner must know of each task that it finds landed.
  const copies = entries.flatMap(({ id, task }) => (task.job.lends ? project.ownership.replicate(id) : []));
  const isOwner = (await Promise.allSettled(copies)).every(({ status }) => status === "fulfilled");
  if (!isOwner)
    return exitsFor(entries, blockedBy({ obstacle: "this host cannot confirm that it still owns the loop" }));
  const [first, ...others] = entries.map(({ task, build }) => ({ ...submissionOf(project, task), ...build }));
  return first ? landCandidate([first, ...others]) : {};
}
