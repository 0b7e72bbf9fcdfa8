import { createHash, createHmac, randomBytes, timingSafeEqual } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";
import { Refusal } from "../contract/refusal.ts";

const LOOPBACK = ["127.0.0.1", "localhost", "[::1]"];
export const TICKET_MS = 60_000;

/** Who may call. Routes and socket upgrades go through the same two checks. */
export class Access {
  readonly #token: string;
  readonly #digest: Buffer;
  readonly #names: Set<string>;
  readonly #tickets = new Map<string, number>();

  constructor(token: string, allowedHosts: string[]) {
    this.#token = token;
    this.#digest = digest(token);
    this.#names = new Set([...LOOPBACK, ...allowedHosts].map(nameOf));
  }

  /** Refuses other sites' pages, which can reach loopback too: by DNS rebinding (Host), or directly (Origin). */
  checkSource({ host = "", origin }: IncomingHttpHeaders): void {
    if (!this.#names.has(nameOf(host)))
      throw new Refusal(403, "This Host is not allowed. To allow it, use `serve --allow-host`.", "Host");
    if (origin !== undefined && origin !== `http://${host}` && origin !== `https://${host}`) {
      throw new Refusal(403, "Requests from other sites are refused.", "Origin");
    }
  }

  checkToken(headers: IncomingHttpHeaders): void {
    if (timingSafeEqual(digest(bearerOf(headers)), this.#digest)) return;
    throw new Refusal(
      401,
      "Send `Authorization: Bearer TOKEN`, with the token from daemon.json in the state folder.",
      "Authorization",
    );
  }

  /** Shows a client that this daemon holds the token, before the client sends it. */
  prove(challenge: string): string {
    return createHmac("sha256", this.#token).update(challenge).digest("hex");
  }

  /** A ticket is traded for the token, once and within a minute. So it is safe in a URL, where the token is not. */
  issueTicket(): string {
    for (const [ticket, expires] of this.#tickets) if (expires < Date.now()) this.#tickets.delete(ticket);
    const ticket = randomBytes(24).toString("base64url");
    this.#tickets.set(ticket, Date.now() + TICKET_MS);
    return ticket;
  }

  redeemTicket(headers: IncomingHttpHeaders): string {
    const ticket = bearerOf(headers);
    const expires = this.#tickets.get(ticket) ?? 0;
    this.#tickets.delete(ticket);
    if (expires < Date.now())
      throw new Refusal(401, "This link has been used, or is too old. Run `unwedge open` again.", "Authorization");
    return this.#token;
  }
}

/** A browser cannot set headers on a socket, so there the token comes as the subprotocol `bearer.TOKEN`. */
function bearerOf({ authorization = "", "sec-websocket-protocol": protocols = "" }: IncomingHttpHeaders): string {
  return (/^Bearer +(\S+)$/i.exec(authorization) ?? /\bbearer\.([\w-]+)/.exec(protocols))?.[1] ?? "";
}

function nameOf(host: string): string {
  return host.toLowerCase().replace(/:\d+$/, "");
}

function digest(text: string): Buffer {
  return createHash("sha256").update(text).digest();
}
