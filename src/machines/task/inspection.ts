// The rules that a change must pass before its check is run.

import picomatch from "picomatch";
import { oneLine, someOf } from "../../text/text.ts";
import type { Inspection, TaskInput } from "./effects.ts";
import { failedAs, SUCCEEDED } from "./endings.ts";
import type { TaskEnding, TaskFacts } from "./facts.ts";
import type { Job } from "./job.ts";

const isTest = picomatch(
  ["**/{test,tests,spec,specs,__tests__}/**", "**/*[._-]{test,spec}.*", "**/test_*.*", "**/*{Test,Tests}.*"],
  { dot: true },
);

export function afterInspection({ job, facts }: TaskInput, inspection: Inspection): Partial<TaskFacts> {
  const { change, commit } = inspection;
  const unchanged = facts.workspace?.worktree
    ? commit !== null && commit === facts.gatedCommit
    : change !== null && change.to === facts.work?.to;
  return {
    passed: unchanged ? facts.passed : [],
    gatedCommit: commit,
    work: change && { from: change.from, to: change.to },
    committed: Boolean(facts.workspace?.worktree) && !change?.problem,
    changes: change && { files: change.files.length, insertions: change.insertions, deletions: change.deletions },
    changeWarnings: warningsOf(inspection),
    ending: refusalOf(job, inspection) ?? SUCCEEDED,
  };
}

function refusalOf(job: Job, { change, changed, denied }: Inspection): TaskEnding | null {
  if (change?.secretIn.length)
    return failedAs("secret", `its change holds a secret of its environment, in ${listOf(change.secretIn)}`);
  // A repository's own hook is one more check, and the agent can mend what it objects to.
  if (change?.problem)
    return failedAs(change.problem.reason === "hook" ? "verify" : change.problem.reason, change.problem.detail);
  const touched = protectedAmong(change?.files.map(({ path }) => path) ?? [], job.protect);
  if (touched.length > 0) return failedAs("protected", `it changed ${listOf(touched)}, which it may not`);
  if (changed !== false || !job.expectsChange) return null;
  // An agent that was denied a call would only be denied it again.
  if (denied) return { ...failedAs("no-change", "it changed nothing, and was denied a call"), final: true };
  return failedAs("no-change", "it changed nothing");
}

/** As in .gitignore, a glob with no slash matches at any depth, and one that matches a folder covers all in it. */
function protectedAmong(paths: string[], globs: string[]): string[] {
  const patterns = globs.flatMap((glob) => {
    const bare = glob.replace(/\/+$/, "");
    const fromRoot = bare.includes("/") ? bare.replace(/^\.?\//, "") : `**/${bare}`;
    return [fromRoot, `${fromRoot}/**`];
  });
  const matches = picomatch(patterns, { dot: true });
  return paths.filter((path) => matches(path));
}

function warningsOf({ change, checkFiles }: Inspection): string[] {
  const tests = change?.files.filter(({ path }) => isTest(path) && !checkFiles.includes(path)) ?? [];
  const deleted = tests.filter(({ status }) => status === "deleted").map(({ path }) => path);
  const cut = tests.filter(({ status, deletions }) => status === "modified" && deletions > 0).map(({ path }) => path);
  return [
    ...(deleted.length > 0 ? [`It deleted tests: ${listOf(deleted)}`] : []),
    ...(cut.length > 0 ? [`It changed or removed lines of existing tests: ${listOf(cut)}`] : []),
    ...(checkFiles.length > 0 ? [`It changed what the check runs: ${listOf(checkFiles)}`] : []),
  ];
}

function listOf(paths: string[]): string {
  return someOf(paths.map((path) => oneLine(path)));
}
