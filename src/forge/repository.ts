// Finds the repository on GitHub that a checkout pushes to, and checks that a pull request could be opened there.

import { z } from "zod";
import { checkoutAround, defaultRemote } from "../git/checkout.ts";
import { ask, type Checkout } from "../git/git.ts";
import type { Env } from "../secrets/environments.ts";
import { ForgeRefusal, ifRefused } from "./errors.ts";
import { type Forge, get, requireLogin } from "./gh.ts";

const Repository = z.object({ archived: z.boolean().optional() });

const REMOTE_URL =
  /^(?:(?:https?|ssh|git):\/\/(?:[^/]*@)?(\w[\w.-]*)(?::\d+)?\/|(?:[^/@]+@)?(\w[\w.-]*):\/?)([\w.-]+)\/([\w.-]+?)(?:\.git)?\/?$/;
const GH_REPO = /^(?:(\w[\w.-]*)\/)?([\w.-]+)\/([\w.-]+)$/;

/** The remote that branches are pushed to. Refuses a repository that has none. */
export async function remoteOf(checkout: Checkout): Promise<string> {
  const remote = await defaultRemote(checkout);
  if (!remote) throw new ForgeRefusal("--land pr needs a remote to push to. Add one with `git remote add origin URL`");
  return remote;
}

/** The repository in the remote's URL, unless gh's own variable `GH_REPO` names another. */
export async function findForge(cwd: string, env: Env): Promise<Forge> {
  const checkout = await checkoutAround(cwd);
  if (!checkout) throw new ForgeRefusal(`--land pr needs a git repository, and ${cwd} is in none`);
  const remote = await remoteOf(checkout);
  // git's `insteadOf` may expand a short name to the forge's URL, or replace that URL with a mirror's.
  const pushedTo =
    parseRemote(await ask(checkout, ["remote", "get-url", "--push", remote])) ??
    parseRemote(await ask(checkout, ["config", `remote.${remote}.url`]));
  const [, host = env.GH_HOST || "github.com", owner, name] = GH_REPO.exec(env.GH_REPO ?? "") ?? [];
  const repository = owner && name ? { host, owner, name } : (parseRemote(env.GH_REPO) ?? pushedTo);
  if (!repository)
    throw new ForgeRefusal(`The URL of ${remote} names no repository on GitHub. Set GH_REPO to its OWNER/NAME`);
  return { ...repository, headOwner: (pushedTo ?? repository).owner, env };
}

export function parseRemote(url: string | null | undefined): Pick<Forge, "host" | "owner" | "name"> | null {
  const [, urlHost, scpHost, owner, name] = REMOTE_URL.exec(url ?? "") ?? [];
  const host = (urlHost ?? scpHost)?.toLowerCase().replace(/^(ssh|www)\.(?=github\.com$)/, "");
  return host && owner && name ? { host, owner, name } : null;
}

/** Refuses work that could never become a pull request, as far as that shows with no network. */
export async function requireForge(cwd: string, env: Env, target: string | null | undefined): Promise<Forge> {
  const forge = await findForge(cwd, env);
  if (!target)
    throw new ForgeRefusal(
      "--land pr needs a branch to open the pull request against, and HEAD is detached. Check one out, or name one with --target",
    );
  await requireLogin(forge);
  return forge;
}

/** Refuses a login that cannot see the repository, and a target that the repository lacks. */
export async function checkAccess(forge: Forge, target: string): Promise<void> {
  const name = `${forge.host}/${forge.owner}/${forge.name}`;
  const repository = await get(forge, "", Repository).catch(ifRefused([404], null));
  if (!repository) throw new ForgeRefusal(`gh's login cannot see ${name}. See \`gh auth status\``);
  if (repository.archived) throw new ForgeRefusal(`${name} is archived, and takes no pull requests`);
  if (!(await get(forge, `/branches/${encodeURIComponent(target)}`, z.object({})).catch(ifRefused([404], null))))
    throw new ForgeRefusal(`${name} has no branch ${target}. Push it, or name another with --target`);
}
