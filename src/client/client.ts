// The typed client, with a method for each entry of the route table. It runs in Node and in the browser.

import type { Route } from "../contract/routes.ts";
import { ROUTES } from "../contract/routes.ts";
import type { InputOf, PathArgumentsOf, ReplyOf, RouteName, Routes } from "../contract/routes-types.ts";
import type { Row } from "../contract/row.ts";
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
};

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
  return { ...Object.fromEntries(methods), events };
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
