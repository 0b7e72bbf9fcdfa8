import { type Client, createClient } from "../../client/client.ts";
import {
  type RawReply,
  type Socket,
  type SocketListener,
  type Transport,
  Unreachable,
} from "../../client/transport.ts";
import type { Session } from "./sign-in.ts";

const PROOF_MS = 5000;

/**
 * The page's connection to its daemon. After a lost connection another program may have the port, so whoever answers
 * must prove that it holds the token before it is sent one.
 */
export class Link implements Transport {
  readonly client: Client;
  /** Whether something answers here that does not hold the token. */
  stranger = false;
  readonly readOnly: boolean;
  readonly #token: string;
  #proof: Promise<void> | null = null;

  constructor({ token, readOnly }: Session) {
    this.readOnly = readOnly;
    this.#token = token;
    this.client = createClient(this);
  }

  async openSocket(path: string, { onMessage, onClose }: SocketListener, signal: AbortSignal): Promise<Socket> {
    await this.#requireProof();
    signal.throwIfAborted();
    const socket = new WebSocket(location.origin.replace(/^http/, "ws") + path, ["unwedge", `bearer.${this.#token}`]);
    signal.addEventListener("abort", () => {
      this.#forgetProof();
      socket.close();
    });
    socket.addEventListener("message", ({ data }) => onMessage(data), { signal });
    socket.addEventListener(
      "close",
      () => {
        this.#forgetProof();
        onClose();
      },
      { signal },
    );
    return { send: (text) => socket.readyState === socket.OPEN && socket.send(text) };
  }

  async request(method: string, path: string, body: string | undefined, signal?: AbortSignal): Promise<RawReply> {
    await this.#requireProof();
    const lost = (): never => {
      if (!signal?.aborted) this.#forgetProof();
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
  }

  #forgetProof(): void {
    this.#proof = null;
  }

  #requireProof(): Promise<void> {
    this.#proof ??= this.#challenge().catch(() => {
      this.#forgetProof();
      throw new Unreachable("The daemon does not answer.");
    });
    return this.#proof;
  }

  async #challenge(): Promise<void> {
    // Browsers offer no HMAC on plain HTTP beyond loopback. There the token travels in the clear anyway.
    if (!isSecureContext) return;
    const challenge = crypto.randomUUID();
    const response = await fetch(`/healthz?challenge=${challenge}`, { signal: AbortSignal.timeout(PROOF_MS) }).catch(
      () => null,
    );
    const answer: { proof?: string; readerProof?: string } | null | undefined = await response
      ?.json()
      .catch(() => null);
    const proven = answer?.[this.readOnly ? "readerProof" : "proof"] === (await hmac(this.#token, challenge));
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
