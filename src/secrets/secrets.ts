import { visiblePart, visiblePositions } from "../text/visible.ts";
import { findPieces, type Span } from "./pieces.ts";

const SECRET_NAME =
  /(^|_)(API_?KEY|KEY|TOKEN|SECRETS?|PASS(WORD|WD|PHRASE)?|CREDENTIALS?|PAT|AUTH|COOKIE|DSN|WEBHOOK)(_|$)|PASSWORD$/i;
const NOT_THE_SECRET = /_(FILE|PATH|DIR|SOCK|TYPE|METHOD|MODE|NAME)$/i;
const SHORTEST = 8;
/** How many bytes of colour codes and lines of JSON may lie between the first of a secret and the last. */
const WIDEST_SPLIT = 64 * 1024;

type Variables = Record<string, string | undefined>;

/** What a project adds to the secrets of an environment, and takes from them. */
export interface ProjectSecrets {
  /** The secret values of the `.env` files that are copied into a workspace. */
  copied: string[];
  /** Values that the target's files already hold, which are therefore no secrets. */
  committed: string[];
}

export const NO_PROJECT_SECRETS: ProjectSecrets = { copied: [], committed: [] };

export function isSecretName(name: string): boolean {
  return SECRET_NAME.test(name) && !NOT_THE_SECRET.test(name);
}

/** The values of the variables that are named like secrets, line by line, and the passwords in URLs. */
export function secretValues(env: Variables): string[] {
  const values = Object.entries(env).flatMap(([name, value = ""]) => {
    const named = isSecretName(name) && !/^\/(\w[\w.-]*\/)+[\w.-]*\.\w+$/.test(value);
    const inUrl = /^[\w+]+:\/\/[^/@:]*:([^/\n]+)@/.exec(value)?.[1] ?? "";
    return [inUrl, ...(named ? value.split(/\r?\n/) : [])];
  });
  return values.filter((value) => value.length >= SHORTEST);
}

/**
 * Hides the secrets of one environment, also where colour codes split them. A mask has its secret's length in bytes,
 * so offsets in files hold.
 */
export class Secrets {
  readonly #texts: string[];
  /** The same, with one character for each byte. */
  readonly #bytes: string[];

  constructor(env: Variables, project: ProjectSecrets = NO_PROJECT_SECRETS) {
    const inJson = (text: string) => JSON.stringify(text).slice(1, -1);
    const forms = [...secretValues(env), ...project.copied]
      .filter((value) => !project.committed.includes(value))
      .flatMap((value) => [value, inJson(value), inJson(inJson(value))]);
    this.#texts = [...new Set(forms)].sort((a, b) => b.length - a.length);
    this.#bytes = this.#texts.map((text) => Buffer.from(text).toString("latin1"));
  }

  /** How far a secret can reach across a cut. Zero if there are none. */
  get reach(): number {
    return this.#bytes.reduce((most, secret) => Math.max(most, secret.length + WIDEST_SPLIT), 0);
  }

  areIn(bytes: Buffer): boolean {
    return showsAny(bytes.toString("latin1"), this.#bytes);
  }

  mask(text: string): string {
    if (!showsAny(text, this.#texts)) return text;
    const bytes = Buffer.from(text);
    this.maskBytes(bytes);
    return bytes.toString();
  }

  /** Masks in place, and says whether there was anything to mask. */
  maskBytes(bytes: Buffer): boolean {
    return this.#maskSpans(bytes, (text) => this.#wholeIn(text));
  }

  /**
   * As `maskBytes`, for a run's raw output, in which deltas split secrets too. One whose first piece lies past `before`
   * is left for a later call, which will see all of it.
   */
  maskOutput(bytes: Buffer, before = Infinity): boolean {
    return this.#maskSpans(bytes, (text) => [...this.#wholeIn(text), ...findPieces(text, this.#bytes, before)]);
  }

  /** How much of the end of `text` could be the start of a secret, and must wait for what follows. */
  unsure(text: string): number {
    if (this.#texts.length === 0) return 0;
    const visible = visiblePart(text);
    const length = this.#startAtEndOf(visible);
    if (length === 0 || visible === text) return length;
    return text.length - (visiblePositions(text).at(-length) ?? 0);
  }

  #maskSpans(bytes: Buffer, find: (text: string) => Span[]): boolean {
    if (this.#bytes.length === 0) return false;
    const text = bytes.toString("latin1");
    const visible = visiblePart(text);
    const spans = find(visible);
    const positions = spans.length > 0 && visible !== text ? visiblePositions(text) : null;
    for (const [start, end] of spans) for (let at = start; at < end; at++) bytes.write("*", positions?.[at] ?? at);
    // A secret may also be inside a code, such as a link's.
    const inCodes = visible === text ? [] : this.#wholeIn(text);
    for (const [start, end] of inCodes) bytes.fill("*", start, end);
    return spans.length + inCodes.length > 0;
  }

  #wholeIn(text: string): Span[] {
    const spans: Span[] = [];
    for (const secret of this.#bytes) {
      for (let at = text.indexOf(secret); at >= 0; at = text.indexOf(secret, at + secret.length))
        spans.push([at, at + secret.length]);
    }
    return spans;
  }

  /** The length of the longest start of a secret with which `text` ends. */
  #startAtEndOf(text: string): number {
    let most = 0;
    for (const secret of this.#texts) {
      const first = secret.charAt(0);
      for (let at = text.indexOf(first, text.length - secret.length + 1); at >= 0; at = text.indexOf(first, at + 1)) {
        if (secret.startsWith(text.slice(at))) most = Math.max(most, text.length - at);
      }
    }
    return most;
  }
}

function showsAny(text: string, secrets: string[]): boolean {
  if (secrets.length === 0) return false;
  const visible = visiblePart(text);
  return secrets.some((secret) => visible.includes(secret) || (visible !== text && text.includes(secret)));
}
