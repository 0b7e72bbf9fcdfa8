import { type Answer, Client, type Transport, Unreachable } from "../../client/client.ts";
import type { SocketOpener } from "../../client/subscribe.ts";

const PROOF_MS = 5000;

/** The page's way to its daemon. Once that has gone the port may be anyone's, so the token waits for a proof. */
export class Link {
  readonly client: Client;
  /** Whether something answers here that does not hold the token. */
  stranger = false;
  readonly #token: string;
  #proof: Promise<void> | null = null;

  constructor(token: string) {
    this.#token = token;
    this.client = new Client(this.#transport);
  }

  readonly openSocket: SocketOpener = async (path) => {
    await this.#proven();
    const socket = new WebSocket(location.origin.replace(/^http/, "ws") + path, ["unwedge", `bearer.${this.#token}`]);
    socket.addEventListener("close", () => this.#doubt());
    return socket;
  };

  readonly #transport: Transport = async (method, path, body, signal): Promise<Answer> => {
    await this.#proven();
    const lost = (): never => {
      if (!signal?.aborted) this.#doubt();
      throw new Unreachable("The daemon went away.", true);
    };
    const headers = { authorization: `Bearer ${this.#token}`, "content-type": "application/json" };
    const response = await fetch(path, { method, headers, body, signal, cache: "no-store" }).catch(lost);
    async function* chunks() {
      const reader = response.body?.getReader();
      while (reader) {
        const { value } = await reader.read().catch(lost);
        if (!value) return;
        yield value;
      }
    }
    return { status: response.status, header: (name) => response.headers.get(name), body: chunks() };
  };

  #doubt(): void {
    this.#proof = null;
  }

  #proven(): Promise<void> {
    this.#proof ??= this.#challenge().catch(() => {
      this.#doubt();
      throw new Unreachable("The daemon does not answer.");
    });
    return this.#proof;
  }

  async #challenge(): Promise<void> {
    // Browsers withhold HMAC from plain HTTP beyond loopback, where the token has no secrecy to lose.
    if (!isSecureContext) return;
    const challenge = crypto.randomUUID();
    const response = await fetch(`/healthz?challenge=${challenge}`, { signal: AbortSignal.timeout(PROOF_MS) }).catch(
      () => null,
    );
    const answer: { proof?: string } | null | undefined = await response?.json().catch(() => null);
    const proven = answer?.proof === (await hmac(this.#token, challenge));
    // A proxy answers 502 for a daemon that is merely down.
    this.stranger = !proven && response !== null && response.status < 500;
    if (!proven) throw new Error("no proof");
  }
}

async function hmac(secret: string, message: string): Promise<string> {
  const bytes = (text: string) => new TextEncoder().encode(text);
  const key = await crypto.subtle.importKey("raw", bytes(secret), { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
  const signature = new Uint8Array(await crypto.subtle.sign("HMAC", key, bytes(message)));
  return Array.from(signature, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
