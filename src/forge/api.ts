// Calls a forge's REST API through the user's CLI for it, which holds the login. No shell is involved.

import { execa } from "execa";
import type * as z from "zod";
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
/** gh's exit code when it has no login to send. */
const SIGNED_OUT_EXIT_CODE = 4;

/** A program whose `api` command takes `--include`, `--method`, `--header` and `--input`, as `gh` and `glab` do. */
export interface Cli {
  program: string;
  /** Overrides the user's settings that would change its output, or have it ask a question. */
  quiet: Record<string, string | undefined>;
  /** The flags that send a request to `host`. */
  hostFlags(host: string, env: Env): string[];
  /** The flags that make it print a reply with escape sequences. */
  textFlags?(env: Env): Promise<string[]>;
  /** It needs no network. */
  hasLogin(host: string, env: Env): Promise<boolean>;
}

export class Api {
  readonly host: string;
  readonly #cli: Cli;
  readonly #env: Env;

  constructor(cli: Cli, host: string, env: Env) {
    this.host = host;
    this.#cli = cli;
    this.#env = env;
  }

  /** Throws unless the CLI is installed and has a login for the host. */
  async requireLogin(): Promise<void> {
    if (!(await this.#cli.hasLogin(this.host, this.#env))) throw this.#signedOut();
  }

  async get<T>(path: string, schema: z.ZodType<T>): Promise<T> {
    return parse(await this.#request(path, []), schema);
  }

  async send<T>(method: "POST" | "PATCH" | "PUT", path: string, body: object, schema: z.ZodType<T>): Promise<T> {
    const flags = ["--method", method, "--header", "Content-Type: application/json", "--input", "-"];
    return parse(await this.#request(path, flags, JSON.stringify(body)), schema);
  }

  /** Reads every page of a list. `page` takes the items out of one reply. */
  async list<T>(path: string, page: z.ZodType<T[]>): Promise<T[]> {
    const all: T[] = [];
    for (let number = 1; number <= MOST_PAGES; number++) {
      const items = await this.get(
        `${path}${path.includes("?") ? "&" : "?"}per_page=${PAGE_SIZE}&page=${number}`,
        page,
      );
      all.push(...items);
      if (items.length < PAGE_SIZE) return all;
    }
    throw new ForgeRefusal(`${path} has more than ${PAGE_SIZE * MOST_PAGES} entries, which is too many to read`);
  }

  /** A reply that is not JSON, such as a log. It may hold escape sequences. */
  async text(path: string): Promise<string> {
    return this.#request(path, (await this.#cli.textFlags?.(this.#env)) ?? []);
  }

  async #request(path: string, flags: string[], input?: string): Promise<string> {
    const [{ host }, cli, env] = [this, this.#cli, this.#env];
    const args = ["api", ...cli.hostFlags(host, env), "--include", ...flags, path];
    const { stdout, stderr, exitCode, isMaxBuffer } = await runCli(cli, args, env, input);
    if (isMaxBuffer) throw new ForgeRefusal(`the reply to ${path} is too large to read`);
    const [, code, headers = "", body = ""] = /^HTTP\/\S+ (\d{3})(.*?)\r?\n\r?\n(.*)$/s.exec(stdout) ?? [];
    const status = Number(code);
    if (exitCode === 0 && status < 300) return body;
    if (exitCode === SIGNED_OUT_EXIT_CODE || status === 401) throw this.#signedOut();

    const until = rateLimitEnd(status, headers, body);
    if (until !== null) throw new ForgeUnavailable(`${host} has set a rate limit`, until);
    const complaint = `${stderr.replace(`${cli.program}: `, "")} ${reasonsIn(body)}`;
    const said = oneLine(new Secrets(env).mask(complaint), 500) || `${cli.program} gave no answer in time`;
    // A redirect that the CLI did not follow would come again, however long we waited.
    if (status >= 300 && status < 500 && status !== 408)
      throw new ForgeRefusal(`${host} refused a request for ${path.split("?")[0]}: ${said}`, status);
    throw new ForgeUnavailable(`${host} is not answering: ${said}`);
  }

  #signedOut(): ForgeRefusal {
    const [{ host }, { program }] = [this, this.#cli];
    return new ForgeRefusal(
      `${program} is not signed in to ${host}. Run \`${program} auth login --hostname ${host}\``,
      401,
    );
  }
}

export function runCli({ program, quiet }: Cli, args: string[], env: NodeJS.ProcessEnv, input = "") {
  return despiteShortage(async () => {
    checkRoomToSpawn(3);
    const result = await execa(program, args, {
      cwd: "/",
      env: { ...env, NO_COLOR: "1", CLICOLOR_FORCE: undefined, DEBUG: undefined, ...quiet },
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
      throw new ForgeRefusal(`--land pr needs \`${program}\` on PATH. Install it, and run \`${program} auth login\``);
    return result;
  });
}

/** When requests may be made again, in epoch milliseconds. Null if the reply is not a rate limit. */
function rateLimitEnd(status: number, headers: string, body: string): number | null {
  if (status !== 403 && status !== 429) return null;
  const header = (name: string) => new RegExp(`^(?:x-)?${name}: *(\\d+)\\s*$`, "im").exec(headers)?.[1];
  const [retryAfter, reset] = [header("retry-after"), header("ratelimit-reset")];
  if (retryAfter) return Date.now() + Number(retryAfter) * 1000;
  if (reset && header("ratelimit-remaining") === "0") return Number(reset) * 1000;
  return status === 429 || /rate limit/i.test(body) ? Date.now() + RATE_LIMIT_MS : null;
}

/** The CLIs print only a reply's `message`, and "Validation Failed" says nothing by itself. */
function reasonsIn(body: string): string {
  const { errors, error_description, error } = (jsonIn(body) ?? {}) as Record<string, unknown>;
  return JSON.stringify(errors ?? error_description ?? error) ?? "";
}

function parse<T>(body: string, schema: z.ZodType<T>): T {
  const json = jsonIn(body);
  // A proxy or a maintenance page may answer in the API's place.
  if (json === undefined) throw new ForgeUnavailable("the forge's reply is not JSON");
  const { data, error } = schema.safeParse(json);
  if (error) throw new ForgeRefusal(`the forge's reply is not as its API is documented: ${oneLine(error.message)}`);
  return data;
}

function jsonIn(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
