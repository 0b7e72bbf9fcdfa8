// The typed client, with a method for each entry of the route table. It runs in Node and in the browser.

import type { Route } from "../contract/routes.ts";
import { ROUTES } from "../contract/routes.ts";
import type { InputOf, PathArgumentsOf, ReplyOf, RouteName, Routes } from "../contract/routes-types.ts";
import type { Row } from "../contract/row.ts";
import type { Status } from "../contract/status.ts";
import type { Task } from "../contract/task.ts";
import { untilAnswered } from "./retry.ts";
import { subscribe } from "./subscribe.ts";
import { errorOf, type RawReply, type Transport, textOf, Unreachable } from "./transport.ts";

export { textOf, Unreachable };

/**
 * A method takes the path's parameters in order, then one object that holds the body or the query, and perhaps a
 * `signal`. It resolves to the route's JSON, or to a `RawReply` if the route sends something else.
 *
 * @example await client.retry(id, { env: { CI: "1" }, signal })
 */
export type Client = { [Name in Exclude<RouteName, "events">]: Method<Name> } & {
  /**
   * Each journal row after the `seq` given as `after`, or else from when iteration starts. It reconnects with no gap
   * or repeat, and ends when `signal` aborts.
   */
  events(options?: { after?: number; signal?: AbortSignal }): AsyncGenerator<Row, void>;
  /** The status now, and at each change of it or of the connection. It reconnects, and ends when `signal` aborts. */
  watch(options?: Abortable): AsyncGenerator<Watched, void>;
  /** Resolves to the task once it has ended. It waits through a restart of the daemon. */
  finished(id: string, options?: Abortable): Promise<Task>;
};

/** `connected` is false once the daemon has gone, or has been silent for 3 s. `status` is then the last that it sent. */
export type Watched = { connected: true; status: Status } | { connected: false; status: Status | null };

type Method<Name extends RouteName> = (
  ...args: [...PathArgumentsOf<Name>, ...LastArgument<InputOf<Name>>]
) => Promise<Routes[Name] extends { produces: string } ? RawReply : ReplyOf<Name>>;

/** Optional, unless the input has a required field. */
type LastArgument<Input> = Partial<Input> extends Input ? [input?: Input & Abortable] : [input: Input & Abortable];

interface Abortable {
  signal?: AbortSignal;
}

export function createClient(transport: Transport): Client {
  const methods = Object.entries<Route>(ROUTES).map(([name, route]) => [
    name,
    (...args: unknown[]) => call(transport, route, args),
  ]);
  const events: Client["events"] = async function* ({ after, signal } = {}) {
    for await (const message of subscribe(transport, { after, signal })) {
      if (message.type === "event") yield message.event;
    }
  };
  const client: Client = {
    ...Object.fromEntries(methods),
    events,
    watch: ({ signal }: Abortable = {}) => watch(transport, signal),
    finished: (id: string, { signal }: Abortable = {}) => finished(client, id, signal),
  };
  return client;
}

async function* watch(transport: Transport, signal: AbortSignal | undefined): AsyncGenerator<Watched, void> {
  let last: Watched | undefined;
  for await (const update of subscribe(transport, { status: true, signal })) {
    const status = "status" in update ? update.status : (last?.status ?? null);
    const now: Watched =
      status && update.type !== "disconnected" ? { connected: true, status } : { connected: false, status };
    if (now.connected !== last?.connected || status !== last?.status) yield now;
    last = now;
  }
}

async function finished(client: Client, id: string, signal: AbortSignal | undefined): Promise<Task> {
  for (let after: number | undefined; ; ) {
    const { seq = 0, ...task } = await untilAnswered(() => {
      signal?.throwIfAborted();
      return client.task(id, { after, signal });
    });
    if (task.endedAt) return task;
    after = seq;
  }
}

async function call(transport: Transport, route: Route, args: unknown[]): Promise<unknown> {
  const path = route.path.replace(/:\w+/g, (param) => {
    const value = args.shift();
    if (typeof value !== "string") throw new TypeError(`${route.path} needs a string for ${param}.`);
    return encodeURIComponent(value);
  });
  const { signal, ...input }: Abortable = args[0] ?? {};
  const reply = await (route.method === "get"
    ? transport.request("GET", path + queryString(input), undefined, signal)
    : transport.request(route.method.toUpperCase(), path, JSON.stringify(input), signal));
  if (reply.status >= 400) throw errorOf(reply.status, await textOf(reply.body));
  return route.produces ? reply : JSON.parse(await textOf(reply.body));
}

function queryString(query: object): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== null);
  return given.length > 0 ? `?${new URLSearchParams(given)}` : "";
}
