// Commits the work in a workspace's index by the project's rules: its hooks, its style of message, and its signing.

import { idOf, requireId } from "../git/cat-file.ts";
import { unfinishedCommand } from "../git/checkout.ts";
import { recentCommits } from "../git/commit-convention.ts";
import { candidateMessages, isOwnMessage } from "../git/commit-message.ts";
import { identity } from "../git/config.ts";
import { type Checkout, git, gitFields, write } from "../git/git.ts";
import { type HookName, type HookResult, type HookSetting, type Hooks, NO_HOOKS, projectHooks } from "../git/hooks.ts";
import { commitAsUser } from "../git/signing.ts";
import { differences, stage, status } from "../git/trees.ts";
import type { Secrets } from "../secrets/secrets.ts";
import { plainText } from "../text/text.ts";
import type { Accepted, WorktreeNotes } from "./model.ts";

const HOOK_OUTPUT_CHARS = 4000;
/** A message that was never meant to stay in the log. */
const PASSING_NOTE = /^((fixup|squash|amend)! |(wip|te?mp|checkpoint)\W*$|wip[: ])/i;

export interface CommitRules extends HookSetting {
  /** The task's whole change is the difference between this commit and the index. */
  base: string;
  id: string;
  title: string;
  summary: string | null;
  /** A subject that the agent proposed in its report. */
  subject?: string | null;
  /** The commit that the work reverts. */
  reverts?: string;
  signoff: boolean;
  gitHooks: boolean;
  secrets: Secrets;
}

/** `refusal` is for the agent, in the hook's words. */
export type CommitResult = { accepted: Accepted } | { refusal: string };

/** Commits to HEAD's branch, unless that has the work already. A merge in progress is concluded. `staged` is the index's tree. */
export async function commitStaged(workspace: Checkout, staged: string, rules: CommitRules): Promise<CommitResult> {
  const { repo, base, target, title, secrets } = rules;
  const [hooks, changed, written, log, signedOffBy] = await Promise.all([
    rules.gitHooks ? projectHooks(rules) : NO_HOOKS,
    differences(workspace, base, staged),
    agentMessages(workspace, base, title),
    recentCommits(repo, target),
    rules.signoff ? committer(workspace, rules) : null,
  ]);
  const paths = changed.map(({ path }) => path);
  if (paths.length > 0 && hooks.has("pre-commit")) {
    const result = await runPreCommit(hooks, workspace, base, paths);
    if (!result.ok) return { refusal: refusalOf("pre-commit", result, secrets) };
  }

  // The first commit is usually the work itself, and the last may answer a hook's refusal.
  const likeliest = [...written.slice(0, 1), ...written.slice(-1)];
  const reverted =
    rules.reverts && (await git(repo, ["log", "-1", "--no-show-signature", "--format=%s", rules.reverts, "--"]));
  const candidates = candidateMessages({ ...rules, reverted, written: likeliest, log, paths, signedOffBy });
  const message = await firstAccepted(hooks, candidates, secrets);
  if (typeof message !== "string") return message;
  // Any hook may have staged something.
  const tree = hooks.exist ? await git(workspace, ["write-tree"]) : staged;
  const { tip, isNew } = await commitToHead(workspace, tree, message, rules);
  if (isNew) await hooks.run("post-commit");
  return { accepted: { tip, message } };
}

/**
 * Makes a commit that stands for all of a task's work, with the message that the rules accepted. It is on no branch. Work that
 * an earlier release committed has no such message.
 */
export function commitAccepted(
  repo: Checkout & { notes: Pick<WorktreeNotes, "accepted"> },
  tree: string,
  parents: string[],
  task: Pick<CommitRules, "id" | "title" | "summary" | "env">,
): Promise<string> {
  const [plain = ""] = candidateMessages({ ...task, written: [], log: [], paths: [], signedOffBy: null });
  return commitAsUser(repo, { tree, parents, message: repo.notes.accepted?.message ?? plain, env: task.env });
}

/** The messages of the commits that the agent made itself, oldest first. */
async function agentMessages(workspace: Checkout, base: string, title: string): Promise<string[]> {
  if ((await idOf(workspace, "HEAD")) === base) return [];
  const flags = ["-z", "--no-show-signature", "--first-parent", "--no-merges", "--reverse", "--format=%B"];
  const messages = await gitFields(workspace, ["log", ...flags, "HEAD", `^${base}`, "--"]);
  return messages.filter((message) => !isOwnMessage(message, title) && !PASSING_NOTE.test(message));
}

async function committer(workspace: Checkout, { env }: CommitRules): Promise<string> {
  const options = { hookEnv: env, env: await identity(workspace, env) };
  return (await git(workspace, ["var", "GIT_COMMITTER_IDENT"], options)).replace(/(?<=>) \d+ \S+$/, "");
}

/**
 * With HEAD at the base, the hook sees the whole change as staged, also what the agent committed past it. What it rewrites
 * is staged. A formatter that fails because it rewrote something gets a second run, as a person would give it.
 */
async function runPreCommit(hooks: Hooks, workspace: Checkout, base: string, paths: string[]): Promise<HookResult> {
  const changed = new Set(paths);
  const runOnce = async () => {
    const result = await hooks.run("pre-commit", { head: base });
    const entries = await status(workspace, ["-uno", "--ignore-submodules=all"]);
    const rewritten = entries.filter(({ path, code }) => code[1] !== " " && changed.has(path));
    await stage(workspace, rewritten);
    return { ...result, rewrote: rewritten.length > 0 };
  };
  const first = await runOnce();
  return first.ok || first.timedOut || !first.rewrote ? first : runOnce();
}

/** The first message that the hooks accept, as they leave it. If there is none, what they said of the best. */
async function firstAccepted(hooks: Hooks, candidates: string[], secrets: Secrets) {
  let best: string | undefined;
  for (const message of candidates.map((candidate) => secrets.mask(candidate))) {
    const prepared = await hooks.run("prepare-commit-msg", { message });
    // commitizen's hook wants a terminal on which to ask for the message, and there is a message already.
    if (!prepared.ok && !prepared.output.includes("/dev/tty"))
      return { refusal: refusalOf("prepare-commit-msg", prepared, secrets) };
    const judged = await hooks.run("commit-msg", { message: prepared.ok ? prepared.message : message });
    if (judged.ok) return secrets.mask(judged.message);
    best ??= `${refusalOf("commit-msg", judged, secrets)}\nThe subject was: ${message.split("\n")[0]}`;
    if (judged.timedOut) break;
  }
  return { refusal: `${best}\nCommit the work yourself, with a message that the hook accepts.` };
}

function refusalOf(hook: HookName, { output }: HookResult, secrets: Secrets): string {
  return `the ${hook} hook refused the commit:\n${plainText(secrets.mask(output)).trim().slice(-HOOK_OUTPUT_CHARS)}`;
}

async function commitToHead(workspace: Checkout, tree: string, message: string, { env }: CommitRules) {
  const [head, headTree] = await Promise.all([requireId(workspace, "HEAD"), requireId(workspace, "HEAD^{tree}")]);
  const merged = unfinishedCommand(workspace) === "merge" ? await idOf(workspace, "MERGE_HEAD") : null;
  if (tree === headTree && !merged) return { tip: head, isNew: false };
  const commit = await commitAsUser(workspace, { tree, parents: merged ? [head, merged] : [head], message, env });
  await write(workspace, ["update-ref", "-m", "commit", "HEAD", commit, head]);
  if (merged) await write(workspace, ["merge", "--quit"]);
  return { tip: commit, isNew: true };
}
