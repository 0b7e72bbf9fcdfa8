// The user's git settings.

import { statSync } from "node:fs";
import { join, resolve } from "node:path";
import { RecentResults } from "../os/recent-results.ts";
import { type Checkout, gitFields, tryGit } from "./git.ts";

export interface Setting {
  scope: string;
  /** In lower case, but for a subsection. */
  key: string;
  value: string;
}

/** A listing is used again only briefly, since an `includeIf` can come to match with no change to any file. */
const listings = new RecentResults<{ settings: Setting[]; files: string[]; stamp: string }>({ most: 16, forMs: 2000 });

/** Every setting that the user's own git sees in `env`. */
export async function listSettings(checkout: Checkout, env?: NodeJS.ProcessEnv): Promise<Setting[]> {
  const { gitDir, commonDir, root } = checkout;
  const seen = env ?? process.env;
  const { HOME = "", XDG_CONFIG_HOME = join(HOME, ".config"), GIT_CONFIG_GLOBAL = join(HOME, ".gitconfig") } = seen;
  const usual = [
    ...[GIT_CONFIG_GLOBAL, join(XDG_CONFIG_HOME, "git/config")],
    ...[join(commonDir, "config"), join(gitDir, "config"), join(gitDir, "config.worktree")],
  ];
  const variables = Object.keys(seen).flatMap((name) => (name.startsWith("GIT_CONFIG") ? [name, seen[name]] : []));
  const key = JSON.stringify([usual, stampOf(usual), variables]);
  const list = async () => {
    const args = ["config", "--list", "--show-scope", "--show-origin", "-z"];
    const fields = await gitFields(checkout, args, { hookEnv: env, withoutOverrides: true });
    const settings: Setting[] = [];
    const origins = new Set<string>();
    for (let at = 0; at < fields.length; at += 3) {
      const [scope = "", origin = "", entry = ""] = fields.slice(at, at + 3);
      const [key = "", ...lines] = entry.split("\n");
      // A key with no value means true.
      settings.push({ scope, key, value: lines.length > 0 ? lines.join("\n") : "true" });
      if (origin.startsWith("file:")) origins.add(resolve(root, origin.slice("file:".length)));
    }
    const files = [...origins].filter((file) => !usual.includes(file));
    return { settings, files, stamp: stampOf(files) };
  };
  const { settings, files, stamp } = await listings.get(key, list);
  return stampOf(files) === stamp ? settings : (await list()).settings;
}

function stampOf(files: string[]): string {
  const stampOfOne = (file: string) => {
    try {
      const stat = statSync(file, { throwIfNoEntry: false });
      return [stat?.ino, stat?.size, stat?.ctimeMs];
    } catch {
      return [];
    }
  };
  return files.flatMap(stampOfOne).join();
}

/** A setting as the user's own git sees it in `env`. Null if it is not set. */
export async function userSetting(
  checkout: Checkout,
  name: string,
  { type, env }: { type?: "bool" | "path"; env?: NodeJS.ProcessEnv } = {},
): Promise<string | null> {
  const setting = (await listSettings(checkout, env)).findLast(({ key }) => key.toLowerCase() === name.toLowerCase());
  if (!setting) return null;
  const args = ["config", ...(type ? [`--type=${type}`] : []), "--get", name];
  const { ok, stdout } = await tryGit(checkout, args, { hookEnv: env, withoutOverrides: true });
  return ok ? stdout.toString().replace(/\n$/, "") : null;
}

/** Variables that give commits an author where the user has set none. */
export async function identity(checkout: Checkout, env?: NodeJS.ProcessEnv): Promise<Record<string, string>> {
  const settings = await listSettings(checkout, env);
  const isSet = (name: string) => Boolean(settings.findLast(({ key }) => key === name)?.value);
  const seen = env ?? process.env;
  const isGiven = (seen.GIT_COMMITTER_NAME ?? isSet("user.name")) && (seen.GIT_COMMITTER_EMAIL ?? isSet("user.email"));
  // git can also work one out from the login and the host's name.
  if (isGiven || (await tryGit(checkout, ["var", "GIT_COMMITTER_IDENT"], { hookEnv: env })).ok) return {};
  const [name, email] = ["unwedge", "unwedge@localhost"];
  return { GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email, GIT_COMMITTER_NAME: name, GIT_COMMITTER_EMAIL: email };
}
