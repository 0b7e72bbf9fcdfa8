// A usage limit belongs to a login, not to a project, so each daemon tells the user's others of one through a file.

import { scrypt } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, readFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import type { Profile } from "../agents/profile.ts";
import { ADAPTERS } from "../agents/registry.ts";
import { replaceFile } from "../os/files.ts";
import { stateHome } from "../os/project.ts";
import type { Env } from "../secrets/environments.ts";

/** Besides its API keys, what decides whose account a CLI uses, and at which provider. */
const LOGIN_VARIABLE =
  /^(HOME|CLAUDE_CONFIG_DIR|CODEX_HOME|PI_CODING_AGENT_DIR|\w+_OAUTH_TOKEN|\w+_BASE_URL|CLAUDE_CODE_USE_\w+)$/;

const names = new Map<string, Promise<string>>();

/** Tells other projects that this login is at its limit. If the file cannot be written, they find out by themselves. */
export async function shareLimit(profile: Profile, env: Env, until: number): Promise<void> {
  const file = await fileOf(profile, env);
  if (!file) return;
  await mkdir(dirname(file), { recursive: true, mode: 0o700 })
    .then(() => replaceFile(file, String(until)))
    .catch(() => {});
}

/** When the login's limit ends, if any project has met one that still holds. */
export async function sharedLimit(profile: Profile, env: Env): Promise<number | null> {
  const file = existsSync(limitsFolder()) && (await fileOf(profile, env));
  const until = file ? Number(await readFile(file, "utf8").catch(() => 0)) : 0;
  return until > Date.now() ? until : null;
}

function limitsFolder(): string {
  return join(stateHome(), ".limits");
}

/** The file is named by a slow, salted hash of the login, from which no key can be had back. Null for an unknown CLI. */
async function fileOf({ name: agent, dialect: { like }, model }: Profile, env: Env): Promise<string | null> {
  if (!like || like === "acp") return null;
  const isLogin = (name: string) => LOGIN_VARIABLE.test(name) || ADAPTERS[like].billingKeys.includes(name);
  const variables = Object.keys(env).filter(isLogin).sort();
  // A plan can limit one model and not another, and with some CLIs the model names the provider.
  // An agent of the user's own may be a wrapper that signs in as someone else.
  const login = JSON.stringify([agent, model, variables.map((name) => [name, env[name]])]);
  const hash = () => promisify(scrypt)(login, limitsFolder(), 16).then((key) => (key as Buffer).toString("hex"));
  const name = names.get(login) ?? hash();
  names.set(login, name);
  return join(limitsFolder(), await name);
}
