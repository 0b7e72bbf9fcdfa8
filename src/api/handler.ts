// The types of the routes' handlers, which follow from the route table.

import type { IncomingHttpHeaders } from "node:http";
import type { Journal } from "../contract/journal.ts";
import type { BodyOf, ParamsOf, QueryOf, ReplyOf, RouteName, Routes } from "../contract/routes-types.ts";
import type { Status } from "../contract/status.ts";

/** All that the server needs of a project. */
export interface Backend {
  handlers: Handlers;
  journal: Journal;
  status(): Status;
  /** Keeps a daemon that would exit once idle running, until the returned function is called. */
  keepAlive(): () => void;
  /** Resolves once the heartbeat file agrees with the status, or after a short wait if the disk is slow. */
  caughtUp(): Promise<void>;
  /** Puts on a task's record that its agent called a route that is the owner's. */
  noteRefused(taskId: string, route: RouteName): void;
}

/** The routes that the server answers by itself. */
export type ServerRoute = "health" | "ticket" | "redeemTicket" | "openApi" | "events";

export type Handlers<Names extends RouteName = Exclude<RouteName, ServerRoute>> = { [Name in Names]: Handler<Name> };

/** Is given a validated request, and returns the reply. To refuse, it throws a `Refusal`. */
export type Handler<Name extends RouteName> = (call: Call<Name>) => Result<Name> | Promise<Result<Name>>;

export interface Call<Name extends RouteName> {
  params: Record<ParamsOf<Name>[number], string>;
  query: QueryOf<Name>;
  body: BodyOf<Name>;
  headers: IncomingHttpHeaders;
  /** Whether the caller has disconnected. */
  isClosed(): boolean;
}

type Result<Name extends RouteName> = Routes[Name] extends { produces: string } ? Content : ReplyOf<Name>;

/** The reply of a route that does not answer with JSON. Its type is the route's `produces`, unless a header says. */
export interface Content {
  body: string | AsyncIterable<Uint8Array | string>;
  headers?: Record<string, string | number>;
}
