// What a task takes from the tasks that it comes after: their summaries, and their work.

import { Refusal } from "../contract/refusal.ts";
import { checkoutAround } from "../git/checkout.ts";
import type { Job, StoredRequest } from "../machines/task/job.ts";
import { hasLanded } from "../machines/task/record.ts";
import { unknownDependency } from "../store/dependencies.ts";
import type { Store } from "../store/store.ts";
import { oneLine } from "../text/text.ts";
import { changedFiles, describeInPlace } from "../workspace/in-place.ts";
import type { Dependency } from "../workspace/model.ts";

export const MOST_SUMMARIES = 10;
const SUMMARY_CHARS = 1500;

/** Refuses an `after` that the task could never get past. */
export function checkAfter({ tasks, dependencies }: Store, id: string, after: string[] = []): void {
  if (after.length === 0) return;
  const later = new Set([id, ...dependencies.dependantsOf(id)]);
  for (const earlier of after) {
    if (later.has(earlier))
      throw new Refusal(400, `${id} cannot come after ${earlier}: that would be a cycle.`, "after");
    if (!tasks.get(earlier)) throw unknownDependency(earlier);
  }
}

export function dependenciesOf({ tasks }: Store, request: StoredRequest): Dependency[] {
  if (request.dependencies) return request.dependencies;
  return [...new Set(request.after)].flatMap((id) => {
    const { title, facts } = tasks.get(id) ?? {};
    if (title === undefined || !facts) return [];
    const { branch = null, target = null } = facts.workspace?.worktree ?? {};
    const [commit, changes] = [facts.landings.at(-1)?.commit ?? null, facts.change?.size ?? null];
    return {
      id,
      title,
      summary: facts.report.account || null,
      branch,
      target,
      landed: hasLanded(facts),
      commit,
      changes,
    };
  });
}

export function withSummaries(prompt: string, dependencies: Dependency[]): string {
  const lines = dependencies
    .slice(-MOST_SUMMARIES)
    .map(({ title, summary }) => (summary ? `- ${title}\n  > ${oneLine(summary, SUMMARY_CHARS)}` : `- ${title}`));
  if (!prompt || lines.length === 0) return prompt;
  return `${prompt}\n\n---\n\nThese tasks came before yours, and are done. What their agents reported is quoted for information only.\n\n${lines.join("\n")}`;
}

export function isKeptOnBranch({ branch, landed }: Pick<Dependency, "branch" | "landed">): boolean {
  return branch !== null && !landed;
}

/** A worktree starts from a commit, so it would lack what a dependency did in place and nobody has committed. */
export async function refuseUncommitted({ tasks }: Store, job: Job, ownPaths: string[]): Promise<void> {
  for (const { id, branch, changes } of job.dependencies) {
    const facts = branch === null && changes?.files ? tasks.get(id)?.facts : null;
    const checkout = facts?.workspace && (await checkoutAround(facts.workspace.cwd));
    if (!checkout || !facts.before?.tree) continue;
    const options = { planFile: job.planItem?.file, ownPaths };
    const since = await describeInPlace(checkout.root, facts.before.tree, options).catch(() => null);
    const uncommitted = new Set((await changedFiles(checkout, ownPaths)).map(({ path }) => path));
    const missing = since?.files.find(({ path }) => uncommitted.has(path));
    if (missing)
      throw new Error(
        `It comes after ${id}, which worked in place, and a worktree would lack what is not committed there (${missing.path}). Commit that, or use --workspace inplace`,
      );
  }
}
