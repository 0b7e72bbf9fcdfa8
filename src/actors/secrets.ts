const SECRET_NAME =
  /(^|_)(API_?KEY|KEY|TOKEN|SECRETS?|PASS(WORD|WD|PHRASE)?|CREDENTIALS?|PAT|AUTH|COOKIE|DSN|WEBHOOK)(_|$)|PASSWORD$/i;
const NOT_THE_SECRET = /_(FILE|PATH|DIR|SOCK|TYPE|METHOD|MODE|NAME)$/i;
const SHORTEST = 8;

export function isSecretName(name: string): boolean {
  return SECRET_NAME.test(name) && !NOT_THE_SECRET.test(name);
}

/** Hides the secrets of one environment. A mask has its secret's length in bytes, so offsets in files hold. */
export class Secrets {
  readonly #texts: string[];
  readonly #bytes: Buffer[];

  constructor(env: Record<string, string | undefined>) {
    const values = Object.entries(env).flatMap(([name, value = ""]) => {
      const named = isSecretName(name) && !/^\/(\w[\w.-]*\/)+[\w.-]*\.\w+$/.test(value);
      const inUrl = /^[\w+]+:\/\/[^/@:]*:([^/]+)@/.exec(value)?.[1] ?? "";
      return [inUrl, ...(named ? value.split(/\r?\n/) : [])];
    });
    const forms = values
      .filter((value) => value.length >= SHORTEST)
      .flatMap((value) => [value, JSON.stringify(value).slice(1, -1)]);
    this.#texts = [...new Set(forms)].sort((a, b) => b.length - a.length);
    this.#bytes = this.#texts.map((text) => Buffer.from(text));
  }

  /** How far a secret can reach across a cut. Zero if there are none. */
  get reach(): number {
    return this.#bytes.reduce((most, secret) => Math.max(most, secret.length - 1), 0);
  }

  mask(text: string): string {
    let masked = text;
    for (const secret of this.#texts) {
      if (masked.includes(secret)) masked = masked.replaceAll(secret, "*".repeat(Buffer.byteLength(secret)));
    }
    return masked;
  }

  /** Masks in place, and says whether there was anything to mask. */
  maskBytes(bytes: Buffer): boolean {
    let found = false;
    for (const secret of this.#bytes) {
      for (let at = bytes.indexOf(secret); at >= 0; at = bytes.indexOf(secret, at + secret.length)) {
        bytes.fill("*", at, at + secret.length);
        found = true;
      }
    }
    return found;
  }

  /** How much of the end of `text` could be the start of a secret, and must wait for what follows. */
  unsure(text: string): number {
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
