// The tree, parents and message of the one commit with which a task lands.

import { readFile, writeFile } from "node:fs/promises";
import { resolve } from "node:path";
import type { Branch } from "../git/checkout.ts";
import { ask, complaint, gitFields, tryWrite } from "../git/git.ts";
import { planAt, storePlan } from "../git/ticks.ts";
import { treeWithFile } from "../git/trees.ts";
import type { PlanItem } from "../plan/item.ts";
import { tickInText } from "../plan/plan.ts";
import { withTicksAndSettingsOf } from "../plan/restore-settings.ts";
import { oneLine, plainText } from "../text/text.ts";
import { type OpenWorktree, ownCommits } from "./workspace.ts";

export interface LandOptions {
  id: string;
  title: string;
  summary: string | null;
  planItem?: PlanItem;
  gitHooks: boolean;
  /** The whole environment for the repository's hooks. */
  env: NodeJS.ProcessEnv;
  /** The commit that has passed the gates. No other lands. */
  passed: string | null;
  /** Whether files that a merge of the target brings must pass a check too. */
  hasCheck: boolean;
}

/** `tree` with the target's ticks and settings in its plan, and the task's own tick. */
export async function withTick(
  task: OpenWorktree,
  tree: string,
  target: Branch,
  path: string | null,
  item?: PlanItem,
): Promise<string> {
  const [plan, onTarget] = await Promise.all([planAt(task, tree, path), planAt(task, target.commit, path)]);
  if (!plan) return tree;
  const unticked =
    onTarget && onTarget.id !== plan.id ? await withTicksAndSettingsOf(plan.text, onTarget.text) : plan.text;
  const text = item ? await tickInText(unticked, item, true, onTarget?.text) : unticked;
  return text === plan.text ? tree : treeWithFile(task, tree, await storePlan(task, plan, text));
}

/** Whether the agent made commits of its own, and they can be a second parent without bringing in anything else. */
export async function keepsAgentCommits(
  task: OpenWorktree,
  tip: string,
  target: Branch,
  title: string,
): Promise<boolean> {
  const { base, earlierBases, hasLeftovers } = task.notes;
  const log = ["log", "-z", "--no-show-signature", "--no-merges", "--format=%B"];
  const messages = await gitFields(task, [...log, ...ownCommits(task.notes, tip)]);
  const ours = ["", oneLine(title), oneLine(`Unfinished: ${title}`)];
  if (hasLeftovers || messages.every((message) => ours.includes(oneLine(message.split("\n")[0] ?? "")))) return false;
  return (await ask(task, ["rev-list", "--max-count=1", base, ...earlierBases, `^${target.commit}`, "--"])) === "";
}

/** With `gitHooks`, the repository's commit-msg hook may edit or refuse the message. */
export async function messageFor(
  task: OpenWorktree,
  { id, title, summary, gitHooks, env }: LandOptions,
): Promise<string> {
  const paragraphs = [oneLine(title) || id, plainText(summary ?? "").trim(), `Unwedge-Task: ${oneLine(id)}`];
  const message = `${paragraphs.filter(Boolean).join("\n\n")}\n`;
  if (!gitHooks) return message;
  const file = resolve(task.gitDir, "COMMIT_EDITMSG");
  await writeFile(file, message);
  const { ok, output } = await tryWrite(task, ["hook", "run", "--ignore-missing", "commit-msg", "--", file], {
    hookEnv: env,
  });
  if (!ok)
    throw new Error(
      `The commit-msg hook refused the commit (${complaint(output)}), so the work is kept on ${task.branch}`,
    );
  return readFile(file, "utf8");
}
