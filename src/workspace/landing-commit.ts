// The tree of the one commit with which a task lands.

import type { Branch } from "../git/checkout.ts";
import { planAt, storePlan } from "../git/ticks.ts";
import { treeWithFile } from "../git/trees.ts";
import type { PlanItem } from "../plan/item.ts";
import { tickInText } from "../plan/plan.ts";
import { withTicksAndSettingsOf } from "../plan/restore-settings.ts";
import type { OpenWorktree } from "./workspace.ts";

export interface LandOptions {
  id: string;
  title: string;
  summary: string | null;
  planItem?: PlanItem;
  /** The user's environment, which leads to their signing key. */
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
