// Makes commits in the user's name, signed if their git signs. Nobody is there to type a passphrase, so none is asked for.

import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { messageOf } from "../contract/refusal.ts";
import type { Env } from "../secrets/environments.ts";
import { shellLine } from "../text/text.ts";
import { identity, userSetting } from "./config.ts";
import { type Checkout, git } from "./git.ts";
import { launch } from "./launcher.ts";

/** A key that waits for a touch or a click never answers. */
const SIGNING_TIMEOUT_MS = 30_000;
const NO_SSH_PROMPT = { SSH_ASKPASS: "false", SSH_ASKPASS_REQUIRE: "force" };

export interface NewCommit {
  tree: string;
  parents: string[];
  message: string;
  /** The user's environment, which leads to their keys. Ours is used without it. */
  env?: Env;
}

export async function signsCommits(checkout: Checkout, env?: Env): Promise<boolean> {
  return (await userSetting(checkout, "commit.gpgSign", { type: "bool", env })) === "true";
}

/** Makes a commit that is on no branch. */
export async function commitAsUser(checkout: Checkout, { tree, parents, message, env }: NewCommit): Promise<string> {
  const args = ["commit-tree", tree, ...parents.flatMap((parent) => ["-p", parent])];
  const [author, signs] = await Promise.all([identity(checkout, env), signsCommits(checkout, env)]);
  const options = { hookEnv: env, env: author, input: `${message.replaceAll("\0", "").trim()}\n` };
  if (!signs) return git(checkout, args, options);
  try {
    return await withoutGpgPrompt(await gpgProgram(checkout, env), (flags) =>
      git(checkout, [...flags, ...args, "--gpg-sign"], {
        ...options,
        env: { ...author, ...NO_SSH_PROMPT },
        timeoutMs: SIGNING_TIMEOUT_MS,
      }),
    );
  } catch (error) {
    const said = messageOf(error).replace(/^git \S+ failed: /, "");
    const advice = "Unlock the key in ssh-agent or gpg-agent, or run `git config commit.gpgsign false` in this project";
    throw new Error(`commit.gpgsign is on, and git cannot sign without asking for a passphrase (${said}). ${advice}`);
  }
}

/** Throws if commits are to be signed and cannot be. Returns a warning if that may stop working within a night. */
export async function checkSigning(repo: Checkout, env: Env): Promise<string | null> {
  if (!(await signsCommits(repo, env))) return null;
  const tree = await git(repo, ["mktree"]);
  await commitAsUser(repo, { tree, parents: [], message: "A trial of signing", env });
  if (!(await reliesOnCachedPassphrase(repo, env))) return null;
  return "Commits are signed with a passphrase that gpg-agent remembers only for a time, by default for 10 minutes. Raise default-cache-ttl and max-cache-ttl in gpg-agent.conf to cover the whole run.";
}

/** Null if git signs with something other than GnuPG. */
async function gpgProgram(checkout: Checkout, env?: Env): Promise<string | null> {
  const setting = (name: string) => userSetting(checkout, name, { env });
  if (((await setting("gpg.format")) ?? "openpgp") !== "openpgp") return null;
  const program = (await setting("gpg.openpgp.program")) ?? (await setting("gpg.program")) ?? "gpg";
  return /^gpg2?$/.test(basename(program)) ? program : null;
}

/** Gives `work` the flags with which git has gpg fail where it would ask. git passes on no option, so a script adds them. */
async function withoutGpgPrompt<T>(gpg: string | null, work: (flags: string[]) => Promise<T>): Promise<T> {
  if (!gpg) return work([]);
  const script = join(await mkdtemp(join(tmpdir(), "unwedge-")), "gpg");
  try {
    await writeFile(script, `#!/bin/sh\nexec ${shellLine([gpg])} --batch --pinentry-mode error "$@"\n`, {
      mode: 0o700,
    });
    return await work(["-c", `gpg.program=${script}`]);
  } finally {
    await rm(dirname(script), { recursive: true, force: true });
  }
}

async function reliesOnCachedPassphrase(repo: Checkout, env: Env): Promise<boolean> {
  const gpg = await gpgProgram(repo, env);
  if (!gpg) return false;
  const outputOf = async (argv: string[]) =>
    (await launch({ argv, cwd: repo.root, env, timeoutMs: SIGNING_TIMEOUT_MS })).stdout.toString();
  const key = (await userSetting(repo, "user.signingKey", { env })) ?? (await userSetting(repo, "user.email", { env }));
  const keys = await outputOf([gpg, "--batch", "--with-colons", "--with-keygrip", "-K", "--", ...(key ? [key] : [])]);
  const known = await outputOf(["gpg-connect-agent", "keyinfo --list", "/bye"]);
  // After a key's grip come its type, two ids, 1 if its passphrase is cached, and P if it has one.
  const cached = Array.from(known.matchAll(/^S KEYINFO (\w+) \S+ \S+ \S+ 1 P /gm), ([, grip = ""]) => grip);
  return cached.some((grip) => keys.includes(grip));
}
