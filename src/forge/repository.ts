// Finds the forge that a checkout pushes to, and the repository there that gets its pull requests.

import { checkoutAround, defaultRemote } from "../git/checkout.ts";
import { ask, type Checkout, git } from "../git/git.ts";
import type { Env } from "../secrets/environments.ts";
import { Api } from "./api.ts";
import type { Remotes } from "./branch.ts";
import { ForgeRefusal, ifRefused } from "./errors.ts";
import type { Address, Forge, ForgeKind, Repository } from "./forge.ts";
import { github } from "./github.ts";
import { gitlab } from "./gitlab.ts";
import type { PullRequest } from "./model.ts";

/** The first that serves a remote's host is used. */
const FORGES: ForgeKind[] = [gitlab, github];

const REMOTE_URL =
  /^(?:(?:https?|ssh|git):\/\/(?:[^/]*@)?(\w[\w.-]*)(?::\d+)?\/|(?:[^/@]+@)?(\w[\w.-]*):\/?)((?:[\w.-]+\/)+[\w.-]+?)(?:\.git)?\/?$/;

/** All that a task needs to push its branch and follow its pull request. */
export interface Destination {
  forge: Forge;
  /** The repository that gets the pull request. */
  base: Repository;
  remotes: Remotes;
}

/** As much of a destination as shows with no network. */
interface Site {
  checkout: Checkout;
  kind: ForgeKind;
  api: Api;
  /** The remote that branches are pushed to, and the path of its repository. */
  remote: string;
  pushedTo: string;
  /** The path that the CLI's own variable names for pull requests. */
  named?: string;
}

export function parseRemote(url: string | null | undefined): Address | null {
  const [, urlHost, scpHost, path] = REMOTE_URL.exec(url ?? "") ?? [];
  const host = (urlHost ?? scpHost)?.toLowerCase().replace(/^(ssh|altssh|www)\.(?=git(hub|lab)\.com$)/, "");
  return host && path ? { host, path } : null;
}

/** Refuses work that could never become a pull request, as far as that shows with no network. */
export async function requireForge(cwd: string, env: Env, target: string | null | undefined): Promise<void> {
  const { api } = await findSite(cwd, env);
  if (!target)
    throw new ForgeRefusal(
      "--land pr needs a branch to open the pull request against, and HEAD is detached. Check one out, or name one with --target",
    );
  await api.requireLogin();
}

/** Refuses a repository that takes no pull request into `target`, and a login that could not follow one. */
export async function checkAccess({ forge, base }: Destination, target: string): Promise<void> {
  if (base.archived) throw new ForgeRefusal(`${base.path} is archived, and takes no pull requests`);
  const tip = await forge.tipOf(target);
  if (!tip) throw new ForgeRefusal(`${base.path} has no branch ${target}. Push it, or name another with --target`);
  await forge.probe(tip);
}

/** Asks the forge for the repositories' present names, since a write to an old name is not redirected. */
export async function findDestination(
  cwd: string,
  env: Env,
  target: string,
  opened: PullRequest | null = null,
): Promise<Destination> {
  const site = await findSite(cwd, env);
  const { checkout, kind, api, remote, pushedTo } = site;
  const head = await lookUp(site, pushedTo);
  // A pull request is followed where it was opened, whatever has become of the remotes since.
  const chosen = opened ? (opened.repository ?? site.named ?? pushedTo) : (site.named ?? (await defaultOf(site)));
  const base = chosen
    ? [pushedTo, head.path].includes(chosen)
      ? head
      : await lookUp(site, chosen)
    : ((await upstreamOf(site, head, target)) ?? head);

  const push = (await ask(checkout, ["config", `remote.${remote}.pushurl`])) ?? remote;
  const fetch = base.id === head.id ? remote : ((await remoteFor(checkout, base)) ?? (await urlFor(site, base)));
  return { forge: kind.connect(api, base, head), base, remotes: { head: push, base: fetch, env } };
}

async function findSite(cwd: string, env: Env): Promise<Site> {
  const checkout = await checkoutAround(cwd);
  if (!checkout) throw new ForgeRefusal(`--land pr needs a git repository, and ${cwd} is in none`);
  const remote = (await ask(checkout, ["config", "remote.pushDefault"])) ?? (await defaultRemote(checkout));
  if (!remote) throw new ForgeRefusal("--land pr needs a remote to push to. Add one with `git remote add origin URL`");
  const pushedTo = await addressOf(checkout, remote, "push");
  for (const kind of FORGES) {
    const name = env[kind.repoVariable];
    const named = name ? (parseRemote(name) ?? kind.parseName(name, pushedTo?.host, env)) : null;
    const address = named ?? pushedTo;
    if (!address || !(await kind.serves(address.host, env))) continue;
    const api = new Api(kind.cli, address.host, env);
    return { checkout, kind, api, remote, pushedTo: (pushedTo ?? address).path, named: named?.path };
  }
  const variables = FORGES.map((kind) => kind.repoVariable).join(" or ");
  throw new ForgeRefusal(
    `The URL of ${remote} names no repository on a forge. Set ${variables} to the repository's URL`,
  );
}

/** git's `insteadOf` may expand a short name to the forge's URL, or replace that URL with a mirror's. */
async function addressOf(checkout: Checkout, remote: string, use: "push" | "fetch"): Promise<Address | null> {
  const isPush = use === "push";
  return (
    parseRemote(await ask(checkout, ["remote", "get-url", ...(isPush ? ["--push"] : []), remote])) ??
    parseRemote(isPush ? await ask(checkout, ["config", `remote.${remote}.pushurl`]) : null) ??
    parseRemote(await ask(checkout, ["config", `remote.${remote}.url`]))
  );
}

async function lookUp({ kind, api }: Site, path: string): Promise<Repository> {
  const repository = await kind.repository(api, path).catch(ifRefused([404], null));
  if (repository) return repository;
  const { program } = kind.cli;
  throw new ForgeRefusal(`${program}'s login cannot see ${api.host}/${path}. See \`${program} auth status\``);
}

/** The repository that the user has made the CLI's default, as with `gh repo set-default`. */
async function defaultOf({ checkout, kind }: Site): Promise<string | undefined> {
  const settings = await ask(checkout, ["config", "--get-regexp", `^remote\\..*\\.${kind.cli.program}-resolved$`]);
  const [, remote, path] =
    /^remote\.(.*)\.\w+-resolved (?:base$|(?:base:)?(?!head:)(\S+\/\S+)$)/m.exec(settings ?? "") ?? [];
  return path ?? (remote && (await addressOf(checkout, remote, "fetch"))?.path);
}

/** The parent of a fork, if that is where the work belongs. */
async function upstreamOf(site: Site, fork: Repository, target: string): Promise<Repository | null> {
  const { checkout, kind, api } = site;
  const parent = fork.parent && (await kind.repository(api, fork.parent).catch(ifRefused([404], null)));
  if (!parent || parent.archived || (fork.standsAlone && !(await remoteFor(checkout, parent)))) return null;
  return (await kind.connect(api, parent, fork).tipOf(target)) ? parent : null;
}

async function remoteFor(checkout: Checkout, { path }: Repository): Promise<string | null> {
  for (const remote of (await git(checkout, ["remote"])).split("\n"))
    if ((await addressOf(checkout, remote, "fetch"))?.path.toLowerCase() === path.toLowerCase()) return remote;
  return null;
}

/** A repository that has no remote is reached in the same way as the one that is pushed to. */
async function urlFor({ checkout, remote, pushedTo }: Site, { path }: Repository): Promise<string> {
  const url = (await ask(checkout, ["config", `remote.${remote}.url`])) ?? "";
  const at = url.lastIndexOf(pushedTo);
  return at < 0 ? remote : url.slice(0, at) + path + url.slice(at + pushedTo.length);
}
