// What the client needs of its platform. Node's version is in node-transport.ts, and the browser's in ui/web.

import { Refusal } from "../contract/refusal.ts";

/** Reaches the daemon, with the token. Each part fails with `Unreachable` if the daemon is not there. */
export interface Transport {
  request(method: string, path: string, body: string | undefined, signal?: AbortSignal): Promise<RawReply>;
  /** The socket is destroyed when `signal` aborts. */
  openSocket(path: string, listener: SocketListener, signal: AbortSignal): Promise<Socket>;
}

export interface RawReply {
  status: number;
  header(name: string): string | null | undefined;
  body: AsyncIterable<Uint8Array>;
}

export interface SocketListener {
  onMessage(text: string): void;
  /** `error` is given if the daemon answered the upgrade with one. */
  onClose(error?: Error): void;
}

export interface Socket {
  /** Does nothing unless the socket is open. */
  send(text: string): void;
  /** Stops reading from the network. A browser cannot. */
  pause?(): void;
  resume?(): void;
}

/** The daemon did not answer. Unlike a `Refusal`, it is worth trying again. */
export class Unreachable extends Error {
  override readonly name = "Unreachable";
  /** True if it went away during the call, which may therefore have had its effect. */
  readonly lost: boolean;

  constructor(message: string, lost = false) {
    super(message);
    this.lost = lost;
  }
}

/** The error for a reply with a status of 400 or more. One that is not the daemon's own comes from a proxy, say. */
export function errorOf(status: number, body: string): Refusal | Unreachable {
  try {
    const problem = JSON.parse(body);
    if (typeof problem.detail === "string") return new Refusal(problem.status, problem.detail, problem.field);
  } catch {
    // Not JSON, so not the daemon's.
  }
  return new Unreachable(`Something other than the daemon answered, with HTTP status ${status}.`);
}

export async function textOf(body: AsyncIterable<Uint8Array>, limit = Infinity): Promise<string> {
  const decoder = new TextDecoder();
  let text = "";
  for await (const chunk of body) {
    text += decoder.decode(chunk, { stream: true });
    if (text.length > limit) throw new RangeError("the answer is too long");
  }
  return text + decoder.decode();
}
