// Where work is done and how it lands. These settings imply each other, so where two disagree, the higher layer wins.

import { Refusal } from "../contract/refusal.ts";
import type { Settings } from "./schema.ts";
import { resolveSettings } from "./setting.ts";
import { SETTINGS } from "./table/index.ts";

/** `workspace` is left open if nothing decides it. */
export function resolveLanding(layers: Settings[]) {
  const { land: given, workspace, target } = resolveSettings(SETTINGS.queued, layers);
  const implied = settingThatImpliesMerge(layers);
  const land = given === "keep" && implied && rankOf(implied, layers) < rankOf("land", layers) ? "merge" : given;
  const needs = settingThatNeedsBranch(layers);
  if (!needs) return { land, target, workspace };
  // A pull request cannot do without a branch of its own.
  if (workspace === "inplace" && land !== "pr" && rankOf("workspace", layers) <= rankOf(needs, layers))
    return { land: "keep", target, workspace } as const;
  return { land, target, workspace: "worktree" } as const;
}

/** What a loop over a plan or a source is given in a git repository, where no layer says otherwise. */
export function defaultsForListedWork(layers: Settings[]): Pick<Settings, "workspace" | "land"> {
  if (rankOf("workspace", layers) < Infinity) return {};
  return rankOf("land", layers) < Infinity ? { workspace: "worktree" } : { workspace: "worktree", land: "merge" };
}

/** Refuses work for which one layer asks both to write in the checkout, and to be kept out of it. */
export function refuseContradiction(layers: Settings[]): void {
  const needs = settingThatNeedsBranch(layers);
  if (!needs || resolveLanding(layers).workspace !== "inplace") return;
  if (rankOf("workspace", layers) < rankOf(needs, layers)) return;
  const why = `--workspace inplace puts work straight into the checkout, and --${needs} needs it held back`;
  throw new Refusal(400, `${why}. Leave one of them out, of the command or of unwedge.yaml.`, "workspace");
}

function settingThatNeedsBranch(layers: Settings[]): "land" | "approve" | "push" | null {
  const implied = settingThatImpliesMerge(layers);
  const isAboveLand = implied !== null && rankOf(implied, layers) < rankOf("land", layers);
  if (resolveSettings(SETTINGS.queued, layers).land !== "keep") return isAboveLand ? implied : "land";
  return implied === "approve" || isAboveLand ? implied : null;
}

function settingThatImpliesMerge(layers: Settings[]): "approve" | "push" | null {
  const { approve, push } = resolveSettings(SETTINGS.queued, layers);
  return approve ? "approve" : push ? "push" : null;
}

/** The place of the first layer that has the setting. */
function rankOf(key: keyof Settings, layers: Settings[]): number {
  const at = layers.findIndex((layer) => layer[key] !== undefined);
  return at < 0 ? Infinity : at;
}
