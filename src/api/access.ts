import { createHash, createHmac, randomBytes, timingSafeEqual } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";
import querystring from "node:querystring";
import { TASK_HEADER } from "../contract/callers.ts";
import { Refusal } from "../contract/refusal.ts";

const LOOPBACK = ["127.0.0.1", "localhost", "[::1]"];
export const TICKET_MS = 60_000;

export interface Tokens {
  owner: string;
  reader: string;
}

/** An agent has the owner's token, and says itself what it is. So that kind guards against mistakes only. */
export type Caller = { kind: keyof Tokens } | { kind: "agent"; taskId: string };

/** Who may call. Routes and socket upgrades go through the same two checks. */
export class Access {
  readonly #tokens: Tokens;
  readonly #names: Set<string>;
  readonly #origins: string[];
  readonly #tickets = new Map<string, { expires: number; readOnly: boolean }>();

  constructor(tokens: Tokens, allowedHosts: string[], allowedOrigins: string[] = []) {
    this.#origins = allowedOrigins;
    this.#tokens = tokens;
    this.#names = new Set([...LOOPBACK, ...allowedHosts].map(nameOf));
  }

  /** Refuses other sites' pages, which can reach loopback too: by DNS rebinding (Host), or directly (Origin). */
  checkSource({ host = "", origin }: IncomingHttpHeaders): void {
    if (!this.#names.has(nameOf(host)))
      throw new Refusal(403, "This Host is not allowed. To allow it, use `serve --allow-host`.", "Host");
    const isOwn = origin === undefined || origin === `http://${host}` || origin === `https://${host}`;
    if (!isOwn && !this.isAllowedOrigin(origin))
      throw new Refusal(
        403,
        "Requests from other sites are refused. To allow one, use `serve --allow-origin`.",
        "Origin",
      );
  }

  isAllowedOrigin(origin: string | undefined): origin is string {
    return origin !== undefined && this.#origins.includes(origin);
  }

  identify(headers: IncomingHttpHeaders): Caller {
    const given = digest(bearerOf(headers));
    const task = headers[TASK_HEADER];
    if (timingSafeEqual(given, digest(this.#tokens.owner)))
      return task === undefined ? { kind: "owner" } : { kind: "agent", taskId: querystring.unescape(String(task)) };
    if (timingSafeEqual(given, digest(this.#tokens.reader))) return { kind: "reader" };
    throw new Refusal(
      401,
      "Send `Authorization: Bearer TOKEN`, with the token from daemon.json or read-token in the state folder.",
      "Authorization",
    );
  }

  /** Shows a client that this daemon holds the token, before the client sends it. */
  prove(challenge: string) {
    const under = (token: string) => createHmac("sha256", token).update(challenge).digest("hex");
    return { proof: under(this.#tokens.owner), readerProof: under(this.#tokens.reader) };
  }

  /** A ticket is traded for the token, once and within a minute. So it is safe in a URL, where the token is not. */
  issueTicket(readOnly: boolean): string {
    for (const [ticket, { expires }] of this.#tickets) if (expires < Date.now()) this.#tickets.delete(ticket);
    const ticket = randomBytes(24).toString("base64url");
    this.#tickets.set(ticket, { expires: Date.now() + TICKET_MS, readOnly });
    return ticket;
  }

  redeemTicket(headers: IncomingHttpHeaders) {
    const ticket = bearerOf(headers);
    const { expires = 0, readOnly = true } = this.#tickets.get(ticket) ?? {};
    this.#tickets.delete(ticket);
    if (expires < Date.now())
      throw new Refusal(401, "This link has been used, or is too old. Run `unwedge open` again.", "Authorization");
    return { token: this.#tokens[readOnly ? "reader" : "owner"], readOnly };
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
