// Calls GitHub's REST API through the user's `gh`, which holds the login. No shell is involved.

import { execa } from "execa";
import type { z } from "zod";
import { checkRoomToSpawn, despiteShortage } from "../os/shortage.ts";
import type { Env } from "../secrets/environments.ts";
import { Secrets } from "../secrets/secrets.ts";
import { oneLine } from "../text/text.ts";
import { ForgeRefusal, ForgeUnavailable } from "./errors.ts";

const TIMEOUT_MS = 60_000;
const LARGEST_REPLY_BYTES = 64 * 2 ** 20;
const PAGE_SIZE = 100;
const MOST_PAGES = 30;
/** GitHub asks for at least this long a pause after a rate limit that names no time. */
const RATE_LIMIT_MS = 60_000;
const SIGNED_OUT_EXIT_CODE = 4;

/** Overrides the user's settings that would change gh's output, or have it ask a question. */
const PLAIN_OUTPUT = {
  GH_PROMPT_DISABLED: "1",
  GH_NO_UPDATE_NOTIFIER: "1",
  NO_COLOR: "1",
  CLICOLOR_FORCE: undefined,
  GH_FORCE_TTY: undefined,
  GH_DEBUG: undefined,
  DEBUG: undefined,
};

/** A repository on GitHub, and the environment in which `gh` is run for it. */
export interface Forge {
  host: string;
  owner: string;
  name: string;
  /** Who owns the repository that branches are pushed to. It differs from `owner` for a fork. */
  headOwner: string;
  env: Env;
}

/** Throws unless `gh` is installed and has a login for the host. It needs no network. */
export async function requireLogin(forge: Forge): Promise<void> {
  const { exitCode } = await gh(forge, ["auth", "token", "--hostname", forge.host]);
  if (exitCode !== 0) throw signedOut(forge);
}

/** `path` is relative to the repository's own, as in "/pulls/1". */
export async function get<T>(forge: Forge, path: string, schema: z.ZodType<T>): Promise<T> {
  return parse(await request(forge, path, []), schema);
}

export async function send<T>(
  forge: Forge,
  method: "POST" | "PATCH",
  path: string,
  body: object,
  schema: z.ZodType<T>,
): Promise<T> {
  return parse(await request(forge, path, ["--method", method, "--input", "-"], JSON.stringify(body)), schema);
}

/** Reads every page of a list. `page` takes the items out of one reply. */
export async function list<T>(forge: Forge, path: string, page: z.ZodType<T[]>): Promise<T[]> {
  const all: T[] = [];
  for (let number = 1; number <= MOST_PAGES; number++) {
    const items = await get(
      forge,
      `${path}${path.includes("?") ? "&" : "?"}per_page=${PAGE_SIZE}&page=${number}`,
      page,
    );
    all.push(...items);
    if (items.length < PAGE_SIZE) return all;
  }
  throw new ForgeRefusal(`${path} has more than ${PAGE_SIZE * MOST_PAGES} entries, which is too many to read`);
}

/** A reply that is not JSON, such as a log. It may hold escape sequences. */
export async function getText(forge: Forge, path: string): Promise<string> {
  // Recent versions of gh print such text only with this flag, which older ones do not know.
  const flag = "--allow-escape-sequences";
  const { stdout: help } = await gh(forge, ["api", "--help"]);
  return request(forge, path, help.includes(flag) ? [flag] : []);
}

async function request(forge: Forge, path: string, flags: string[], input?: string): Promise<string> {
  const { host, owner, name, env } = forge;
  const args = ["api", "--hostname", host, "--include", ...flags, `repos/${owner}/${name}${path}`];
  const { stdout, stderr, exitCode, isMaxBuffer } = await gh(forge, args, input);
  if (isMaxBuffer) throw new ForgeRefusal(`the reply to ${path} is too large to read`);
  const [, code, headers = "", body = ""] = /^HTTP\/\S+ (\d{3})(.*?)\r?\n\r?\n(.*)$/s.exec(stdout) ?? [];
  const status = Number(code);
  if (exitCode === 0 && status < 300) return body;
  if (exitCode === SIGNED_OUT_EXIT_CODE || status === 401) throw signedOut(forge);

  const said = oneLine(new Secrets(env).mask(stderr.replace(/^gh: /, "")), 300) || "gh gave no answer in time";
  const until = rateLimitEnd(status, headers, body);
  if (until !== null) throw new ForgeUnavailable(`${host} has set a rate limit`, until);
  if (status >= 400 && status < 500 && status !== 408)
    throw new ForgeRefusal(`${host} refused a request for ${owner}/${name}: ${said}${reasonsIn(body)}`, status);
  throw new ForgeUnavailable(`${host} is not answering: ${said}`);
}

/** When requests may be made again, in epoch milliseconds. Null if the reply is not a rate limit. */
function rateLimitEnd(status: number, headers: string, body: string): number | null {
  if (status !== 403 && status !== 429) return null;
  const header = (name: string) => new RegExp(`^${name}: *(\\d+)\\s*$`, "im").exec(headers)?.[1];
  const [retryAfter, reset] = [header("retry-after"), header("x-ratelimit-reset")];
  if (retryAfter) return Date.now() + Number(retryAfter) * 1000;
  if (reset && header("x-ratelimit-remaining") === "0") return Number(reset) * 1000;
  return status === 429 || /rate limit/i.test(body) ? Date.now() + RATE_LIMIT_MS : null;
}

/** "Validation Failed" says nothing by itself. The reasons are in the reply's `errors`. */
function reasonsIn(body: string): string {
  const errors = (jsonIn(body) as { errors?: unknown } | undefined)?.errors;
  return errors ? ` ${oneLine(JSON.stringify(errors), 300)}` : "";
}

function parse<T>(body: string, schema: z.ZodType<T>): T {
  const json = jsonIn(body);
  // A proxy or a maintenance page may answer in the API's place.
  if (json === undefined) throw new ForgeUnavailable("the forge's reply is not JSON");
  const { data, error } = schema.safeParse(json);
  if (error) throw new ForgeRefusal(`the forge's reply is not as GitHub documents it: ${oneLine(error.message)}`);
  return data;
}

function jsonIn(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function gh({ env }: Forge, args: string[], input = "") {
  return despiteShortage(async () => {
    checkRoomToSpawn(3);
    const result = await execa("gh", args, {
      cwd: "/",
      env: { ...env, ...PLAIN_OUTPUT },
      extendEnv: false,
      input,
      stripFinalNewline: false,
      maxBuffer: LARGEST_REPLY_BYTES,
      // A Ctrl-C that is meant for `serve` must not reach it.
      detached: true,
      timeout: TIMEOUT_MS,
      reject: false,
    });
    if (result.code === "EAGAIN") throw result;
    if (result.code === "ENOENT" || result.code === "EACCES")
      throw new ForgeRefusal("--land pr needs GitHub's `gh` on PATH. Install it, and run `gh auth login`");
    return result;
  });
}

function signedOut({ host }: Forge): ForgeRefusal {
  return new ForgeRefusal(`gh is not signed in to ${host}. Run \`gh auth login --hostname ${host}\``, 401);
}
