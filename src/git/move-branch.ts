// Moves a branch forward, together with the checkout that has it: both, or neither.

import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { readFile, readlink } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import * as z from "zod";
import { readIfThere } from "../os/files.ts";
import { identify, probe } from "../os/processes.ts";
import { type Branch, branchOf } from "./checkout.ts";
import { type Checkout, complaint, gitBytes, isAncestor, resetPaths, runScript } from "./git.ts";
import { onDisk, removeFiles, statOf } from "./paths.ts";
import type { Difference } from "./trees.ts";
import { ABSENT, differences, limitTo, revertFiles, status, type TreeEntry } from "./trees.ts";
import { entriesOf, ProcessId, readRecord } from "./writers.ts";

const LOCK_WAIT_MS = 60_000;
const OUR_LOCK = "unwedge is landing a task";
const TRY_AGAIN = 75;

/**
 * What `git merge --ff-only` does, with three differences. The lock says that it is ours, so a stranded one can be removed.
 * The branch moves only from the commit that we saw. And a plan with uncommitted edits is not in the way.
 * The last arguments are the paths that change. If the index shows that they are untouched, no other file is looked at.
 */
const SCRIPT = `
dir=$1 ref=$2 old=$3 new=$4 plan=$5 landed_plan=$6 staged_plan=$7
shift 7
(set -C; echo "${OUR_LOCK}" >"$GIT_DIR/index.lock") || exit ${TRY_AGAIN}
trap 'rm -f "$GIT_DIR/index.lock"' EXIT
unmoved() { [ "$(git rev-parse HEAD --symbolic-full-name HEAD)" = "$old\n$ref" ]; }
unmoved || exit ${TRY_AGAIN}
export GIT_INDEX_FILE="$GIT_DIR/index.unwedge"
rm -f "$GIT_INDEX_FILE.lock"
set -e
cp -p "$GIT_DIR/index" "$GIT_INDEX_FILE"
[ -z "$plan" ] || git update-index --add --cacheinfo "$landed_plan,$plan"
if ! git --literal-pathspecs diff-files --quiet "$@"; then
  git update-index -q --refresh >/dev/null || true
  git read-tree --dry-run -m -u "$old" "$new"
fi
: >"$dir/begun"
git read-tree -m -u "$old" "$new"
[ -z "$plan" ] || git update-index --cacheinfo "$staged_plan,$plan"
unmoved || exit ${TRY_AGAIN}
git update-ref -m "unwedge: land" "$ref" "$new" "$old"
mv "$GIT_INDEX_FILE" "$GIT_DIR/index"
: >"$dir/done"
`;

/** A plan that the user has edited and not committed. */
export interface EditedPlan {
  /** As the new commit has it. */
  landed: TreeEntry;
  /** What the index is to have. */
  staged: TreeEntry;
  /** The file's text now, and what it is to be. */
  before: string;
  after: string;
}

const Move = z.object({
  daemon: ProcessId,
  checkout: z.object({ root: z.string(), gitDir: z.string(), commonDir: z.string() }),
  branch: z.string(),
  from: z.string(),
  to: z.string(),
  plan: z.object({ path: z.string(), before: z.string(), after: z.string() }).nullable(),
});

/** Waits a while for another git to release the index. Returns whether it is free. */
export async function awaitIndex({ gitDir }: Checkout): Promise<boolean> {
  const lock = join(gitDir, "index.lock");
  for (let waited = 0; existsSync(lock) && waited < LOCK_WAIT_MS; waited += 100) await setTimeout(100);
  return !existsSync(lock);
}

/** Resolves to false if the user did something meanwhile, so that the caller should look again. */
export async function moveCheckedOutBranch(
  checkout: Checkout,
  branch: Branch,
  to: string,
  plan: EditedPlan | null,
): Promise<boolean> {
  const dir = join(checkout.commonDir, "unwedge", "moves", `${process.pid}-${to}`);
  mkdirSync(dir, { recursive: true });
  const edit = plan && { path: plan.landed.path, before: plan.before, after: plan.after };
  const move = {
    daemon: await identify(process.pid),
    checkout,
    branch: branch.name,
    from: branch.commit,
    to,
    plan: edit,
  };
  writeFileSync(join(dir, "move.json"), JSON.stringify(move));
  const planArgs = plan
    ? [plan.landed.path, ...[plan.landed, plan.staged].map(({ mode, id }) => `${mode},${id}`)]
    : ["", "", ""];
  const paths = limitTo((await differences(checkout, branch.commit, to)).map(({ path }) => path));
  const args = [dir, branch.ref, branch.commit, to, ...planArgs, ...paths];
  const { exitCode, output } = await runScript(checkout, SCRIPT, args);
  // What could not be put back now, on a full disk say, is left for `finishInterruptedMoves`.
  const hasMoved = await finishMove(dir, Move.parse(move)).catch((error) =>
    exitCode === 0 ? Promise.reject(error) : false,
  );
  if (hasMoved || exitCode === TRY_AGAIN) return hasMoved;
  const isFull = /No space left|unable to write/i.test(output);
  throw new Error(
    `git could not update ${checkout.root}${isFull ? ", whose disk may be full" : ""} (${complaint(output)})`,
  );
}

/** Completes or undoes the moves that a crash cut short. */
export async function finishInterruptedMoves({ commonDir }: Checkout): Promise<void> {
  for (const dir of entriesOf(join(commonDir, "unwedge", "moves"))) {
    const move = readRecord(join(dir, "move.json"), Move);
    if (move && (move.daemon.pid === process.pid || (await probe(move.daemon)) === "gone")) await finishMove(dir, move);
  }
}

/** Makes the checkout agree with its branch, however far the script got. Returns whether the branch has moved. */
async function finishMove(dir: string, { checkout, branch, from, to, plan }: z.infer<typeof Move>): Promise<boolean> {
  const lock = join(checkout.gitDir, "index.lock");
  if (readIfThere(lock)?.startsWith(OUR_LOCK)) rmSync(lock, { force: true });
  const [begun, done] = ["begun", "done"].map((mark) => existsSync(join(dir, mark)) && existsSync(checkout.root));
  const moved = done || (begun === true && (await isAncestor(checkout, to, `refs/heads/${branch}`)));
  if (begun && !moved) await undoFiles(checkout, from, to, plan);
  if (moved && !done && (await branchOf(checkout)) === branch) {
    await awaitIndex(checkout);
    await resetPaths(
      checkout,
      "HEAD",
      (await differences(checkout, from, to)).map(({ path }) => path),
    );
  }
  if (moved && plan && readIfThere(join(checkout.root, plan.path)) === plan.before)
    writeFileSync(join(checkout.root, plan.path), plan.after);
  rmSync(dir, { recursive: true, force: true });
  return moved;
}

/** Puts back the files that a move wrote, in whole or in part, or removed. A file that holds anything else is the user's edit. */
async function undoFiles(checkout: Checkout, from: string, to: string, plan: { path: string } | null): Promise<void> {
  const ours: Difference[] = [];
  const changed = new Set((await status(checkout, ["-uall", "--ignore-submodules=all"])).map(({ path }) => path));
  // A plan that the user had edited is written only once the branch has moved.
  if (plan) changed.delete(plan.path);
  for (const difference of await differences(checkout, from, to))
    if (changed.has(difference.path) && (await holdsStartOf(checkout, difference.after))) ours.push(difference);
  // The files are removed first, which makes room on a disk that they have filled.
  await removeFiles(
    checkout.root,
    ours.map(({ path }) => path),
  );
  await revertFiles(checkout, "HEAD", ours);
}

/** It stores nothing, so it works on a full disk. A file that is not there holds the start of anything. */
async function holdsStartOf(checkout: Checkout, { path, mode, id }: TreeEntry): Promise<boolean> {
  const stat = await statOf(checkout.root, path);
  if (!stat?.size) return true;
  if (mode === ABSENT || stat.isDirectory()) return false;
  const file = onDisk(checkout.root, path);
  const written = await (stat.isSymbolicLink() ? readlink(file, "buffer") : readFile(file));
  const whole = await gitBytes(checkout, ["cat-file", "--filters", `--path=${path}`, id]);
  return whole.subarray(0, written.length).equals(written);
}
