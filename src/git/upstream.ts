// A branch's upstream: the branch of a remote that it follows.

import { idOf } from "./cat-file.ts";
import { type Branch, requireBranch } from "./checkout.ts";
import { type Checkout, complaint, git, isAncestor, tryWrite } from "./git.ts";

const NETWORK_TIMEOUT_MS = 300_000;

export interface Upstream {
  /** Such as `origin/main`. */
  name: string;
  remote: string;
  /** Its ref on the remote, and the local ref that follows that. */
  remoteRef: string;
  trackingRef: string;
}

export async function requireUpstream(repo: Checkout, branch: string): Promise<Upstream> {
  const format = "--format=%(upstream:short)%00%(upstream:remotename)%00%(upstream:remoteref)%00%(upstream)";
  const { ref } = await requireBranch(repo, branch);
  const [name = "", remote, remoteRef = "", trackingRef = ""] = (await git(repo, ["for-each-ref", format, ref])).split(
    "\0",
  );
  if (remote && remote !== ".") return { name, remote, remoteRef, trackingRef };
  throw new Error(`--push needs an upstream for ${branch}. Give it one with \`git push -u origin ${branch}\``);
}

/** Resolves to git's complaint, or to null if it went well. */
export function fetchUpstream(repo: Checkout, { remote, remoteRef, trackingRef }: Upstream, env: NodeJS.ProcessEnv) {
  const flags = ["--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-prune"];
  return overNetwork(
    repo,
    ["-c", "core.hooksPath=/dev/null", "fetch", "--quiet", ...flags, remote, `+${remoteRef}:${trackingRef}`],
    env,
  );
}

/** It never forces. The pre-push hook runs, since LFS uploads its files there. Resolves as `fetchUpstream` does. */
export function pushUpstream(repo: Checkout, { remote, remoteRef }: Upstream, commit: string, env: NodeJS.ProcessEnv) {
  return overNetwork(repo, ["push", "--quiet", "--no-follow-tags", remote, `${commit}:${remoteRef}`], env);
}

/** Of a branch and its upstream as last fetched, the commit that has the other. Null if they have diverged. */
export async function newerOf(repo: Checkout, branch: Branch, { trackingRef }: Upstream): Promise<string | null> {
  const remote = await idOf(repo, trackingRef);
  if (!remote || (await isAncestor(repo, remote, branch.commit))) return branch.commit;
  return (await isAncestor(repo, branch.commit, remote)) ? remote : null;
}

async function overNetwork(repo: Checkout, args: string[], env: NodeJS.ProcessEnv): Promise<string | null> {
  const { ok, output } = await tryWrite(repo, args, { hookEnv: env, timeoutMs: NETWORK_TIMEOUT_MS });
  return ok ? null : complaint(output);
}
