// Commits an agent's work on its task's branch.

import { rm, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { idOf, readObject } from "../git/cat-file.ts";
import { compare } from "../git/change.ts";
import { branchOf, findBranch, unfinishedCommand } from "../git/checkout.ts";
import { git, gitFields, isAncestor, resetPaths, write } from "../git/git.ts";
import { isWithin, pathFrom, statOf, textOf } from "../git/paths.ts";
import { saveFiles } from "../git/saved.ts";
import { secretsInChange, secretsInCommits } from "../git/secret-scan.ts";
import { planAt } from "../git/ticks.ts";
import { type StatusEntry, stage, treeOfFiles } from "../git/trees.ts";
import type { PlanItem } from "../plan/item.ts";
import { withTicksAndSettingsOf } from "../plan/restore-settings.ts";
import { someOf } from "../text/text.ts";
import { type CommitRules, commitAccepted, commitStaged } from "./commit-staged.ts";
import { filesWithMarkers, unresolvedAmong } from "./conflicts.ts";
import { generatedFolders, leftOutTest, uncommittedWork, untouchedLeftovers } from "./leftovers.ts";
import { isMerging, undoInterruptedMerge } from "./merge-target.ts";
import type { Change, Worktree } from "./model.ts";
import { describeNestedWork, statusWithIgnored } from "./nested.ts";
import { inOwnGit } from "./own-git.ts";
import { entryOf } from "./pool.ts";
import {
  clearLocks,
  inWorktree,
  moveBase,
  note,
  type OpenWorktree,
  ownCommits,
  sharedWith,
  tipOf,
  updateBase,
} from "./workspace.ts";

export interface CommitOptions extends Omit<CommitRules, "repo" | "base" | "target" | "inOwnGit"> {
  planItem?: PlanItem;
}

/** Commits all of the agent's work, which concludes a merge in progress, and describes the task's whole change. */
export function commitWork(worktree: Worktree, options: CommitOptions): Promise<Change> {
  return inWorktree(worktree, async (task) => {
    clearLocks(task, task.branch);
    await undoInterruptedMerge(task);
    note(task, { beforeSetup: null });
    const plan = pathFrom(task.repo.root, options.planItem?.file);
    const target = (worktree.target && (await findBranch(task.repo, worktree.target))?.commit) || undefined;
    const astray = await returnToBranch(task);
    const { problem, leftOut } = astray
      ? { problem: astray, leftOut: [] }
      : await commitFiles(task, plan, target, options);
    let tip = await tipOf(task);
    const { landing } = task.notes;
    // A task that has landed and is run again starts a new change.
    if (landing && target && landing.tip !== tip && (await isAncestor(task, landing.commit, target)))
      moveBase(task, landing.tip, { landing: null });
    tip = await updateBase(task, tip, target, plan);

    const { merge, base } = task.notes;
    const from = merge && isMerging(task) ? merge.commit : base;
    const to = problem && problem.reason !== "land" ? await treeOfFiles(task, await uncommittedWork(task)) : tip;
    const { change, changed } = await compare(task, from, to, plan);
    const foundBefore = changed
      .filter(({ after }) => task.notes.secretFiles.includes(after.id))
      .map(({ path }) => path);
    const inFiles = [...foundBefore, ...(await secretsInChange(task, options.secrets, from, changed))];
    const inHistory =
      inFiles.length === 0 && (task.notes.secretFiles.length > 0 || (await isInHistory(task, options, tip, to)));
    // While there is a problem the branch cannot be rewritten, so its history is refused like its files.
    const kept = inHistory && !problem ? await squash(task, tip, options) : to;
    const secretIn = [...new Set(inFiles), ...(inHistory && problem ? ["an earlier commit"] : [])];
    const secretFiles = changed.filter(({ path }) => inFiles.includes(path)).map(({ after }) => after.id);
    note(task, { ...(inHistory && problem ? {} : { secretFiles }), ...(problem ? {} : { merge: null }) });
    return { ...change, to: kept, secretIn, leftOut, problem };
  });
}

/** Whether the task's commits hold a secret. The files of `searched` hold none. */
async function isInHistory(task: OpenWorktree, { secrets }: CommitOptions, tip: string, searched: string) {
  const { base } = task.notes;
  if (secrets.reach === 0 || tip === base) return false;
  const isOnlyCommit = tip === searched && (await idOf(task, `${tip}^`)) === base && !(await idOf(task, `${tip}^2`));
  if (isOnlyCommit) return secrets.areIn(await messageOfCommit(task, tip));
  return (await secretsInCommits(task, secrets, base, ownCommits(task.notes, tip))).length > 0;
}

async function messageOfCommit(task: OpenWorktree, commit: string): Promise<Buffer> {
  const { content } = await readObject(task, commit);
  return content.subarray(content.indexOf("\n\n"));
}

/** Commits what an attempt that failed has left, so that another host can go on from the pushed branch. */
export async function commitUnfinished(worktree: Worktree, options: CommitOptions): Promise<void> {
  const title = `Unfinished: ${options.title}`;
  const { problem, secretIn } = await commitWork(worktree, { ...options, title, summary: null, gitHooks: false });
  if (secretIn.length > 0)
    throw new Error(`${worktree.branch} is not pushed, since there is a secret in ${someOf(secretIn)}`);
  if (problem) throw new Error(problem.detail);
}

/** An agent may have moved to a branch of its own. Its work is what HEAD holds. */
async function returnToBranch(task: OpenWorktree): Promise<Change["problem"]> {
  if (unfinishedCommand(task) === "rebase")
    return { reason: "conflict", detail: `a rebase was left unfinished in ${task.root}. Finish it or abort it` };
  const current = await branchOf(task);
  if (current === task.branch) return null;
  const tip = await idOf(task, task.ref);
  if (tip && !(await isAncestor(task, tip, "HEAD"))) {
    const detail = `the agent left ${task.branch} for ${current ?? "a detached HEAD"}, which lacks its commits. The work is kept in ${task.root}`;
    return { reason: "land", detail };
  }
  await write(task, ["update-ref", task.ref, "HEAD"]);
  await write(task, ["symbolic-ref", "HEAD", task.ref]);
  return null;
}

async function commitFiles(
  task: OpenWorktree,
  plan: string | null,
  target: string | undefined,
  options: CommitOptions,
): Promise<Pick<Change, "problem" | "leftOut">> {
  const base = (isMerging(task) && task.notes.merge?.commit) || (await sharedWith(task, "HEAD", target));
  if (plan) await undoAgentTicks(task, base, plan);
  const entries = await statusWithIgnored(task);
  const unresolved = await unresolvedAmong(task, entries);
  if (unresolved.length > 0) return { problem: conflictsIn(unresolved), leftOut: [] };

  const nested = await describeNestedWork(task, entries);
  const leftOut = await stageWork(task, base, entries);
  const [marked, staged] = await Promise.all([filesWithMarkers(task, base), git(task, ["write-tree"])]);
  const rules = { ...options, repo: task.repo, base, target: target ?? base };
  const problem = marked.length > 0 ? conflictsIn(marked) : await commitByRules(task, staged, rules);
  const ofNested = nested ? ({ reason: "land", detail: `${nested}. It is kept in ${task.root}` } as const) : null;
  return { problem: problem ?? ofNested, leftOut };
}

function conflictsIn(paths: string[]): Change["problem"] {
  return { reason: "conflict", detail: `conflicts are left in ${someOf(paths)}. Resolve each, and \`git add\` it` };
}

/** Work that the project's rules have accepted is not put to them again. */
async function commitByRules(task: OpenWorktree, staged: string, rules: Omit<CommitRules, "inOwnGit">) {
  const { accepted } = task.notes;
  const isAccepted = accepted && !isMerging(task) && accepted.tip === (await tipOf(task));
  if (isAccepted && staged === (await idOf(task, `${accepted.tip}^{tree}`))) return null;
  const result = await commitStaged(task, staged, { ...rules, inOwnGit: (work) => inOwnGit(task, work) });
  if ("refusal" in result) return { reason: "hook", detail: result.refusal } as const;
  note(task, { accepted: result.accepted });
  return null;
}

/** Only our tick counts, and it is made when the task lands. Only the user's settings count. */
async function undoAgentTicks(task: OpenWorktree, base: string, plan: string): Promise<void> {
  const stat = await statOf(task.root, plan);
  if (!stat || stat.isDirectory()) return;
  // A plan that git does not track could land in place of the user's.
  const original = (await planAt(task, base, plan))?.text ?? (await textOf(task.repo.root, plan));
  // A link could lead to any text.
  const text = stat.isFile() ? await textOf(task.root, plan) : null;
  const restored = await withTicksAndSettingsOf(text ?? original, original);
  if (text === null) await rm(join(task.root, plan));
  if (restored !== text) await writeFile(join(task.root, plan), restored);
}

/** Makes the index hold the task's work and nothing else. Resolves to the caches and builds of the agent's that it left out. */
async function stageWork(task: OpenWorktree, base: string, entries: StatusEntry[]): Promise<string[]> {
  const untouched = await untouchedLeftovers(task);
  note(task, { leftovers: task.notes.leftovers.filter(([path]) => untouched.has(path)) });
  // The agent may have added or committed such files along with its own.
  const staged =
    (await idOf(task, "HEAD")) === base
      ? entries.flatMap(({ path, code }) => (" ?!".includes(code.charAt(0)) ? [] : path))
      : await gitFields(task, ["diff-index", "--cached", "--name-only", "-z", base, "--"]);
  const generated = await generatedFolders(task, entries, staged);
  const isLeftOut = await leftOutTest(task, [...entries, ...staged.map((path) => ({ path }))], generated);
  await stage(
    task,
    entries.filter(({ path }) => !isLeftOut(path)),
  );
  const unwanted = staged.filter(isLeftOut);
  if (unwanted.length > 0) note(task, { hasLeftovers: true });
  await resetPaths(task, base, unwanted);
  const ofSetup = entryOf(task.root)?.setupOutput ?? [];
  return generated.filter((folder) => !ofSetup.some((output) => isWithin(folder, output)));
}

/** Replaces the branch's commits with one, so that a secret which has been removed is not in its history either. */
async function squash(task: OpenWorktree, tip: string, options: CommitOptions): Promise<string> {
  await saveFiles(task, `${basename(task.branch)}-with-secret`, [], true);
  const commit = await commitAccepted(task, `${tip}^{tree}`, [task.notes.base], options);
  await write(task, ["update-ref", task.ref, commit, tip]);
  return commit;
}
