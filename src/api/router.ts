// Matches a request to an entry of the route table, validates it, and calls that entry's handler.

import type { IncomingMessage, ServerResponse } from "node:http";
import querystring from "node:querystring";
import { match } from "path-to-regexp";
import type { Route, RouteSchemas } from "../contract/routes.ts";
import { ROUTES } from "../contract/routes.ts";
import * as schemas from "../contract/routes-schemas.ts";
import type { RouteName } from "../contract/routes-types.ts";
import type { Status } from "../contract/status.ts";
import type { Call, Content, Handlers } from "./handler.ts";
import { readBody, readQuery } from "./request.ts";
import { send, sendStream } from "./send.ts";
import { statusJson } from "./status-json.ts";

/** An entry of the table, with its schemas built. */
export type BuiltRoute = Route & RouteSchemas & { name: RouteName };

export const BUILT_ROUTES = Object.entries<Route>(ROUTES).map(
  ([name, route]): BuiltRoute => ({ name: name as RouteName, ...route, ...route.schemas?.(schemas) }),
);

// `unescape` leaves a malformed escape as it is, where the default would throw.
const MATCHERS = BUILT_ROUTES.map((route) => ({
  route,
  matches: match(route.path, { sensitive: true, trailing: false, decode: querystring.unescape }),
}));

interface RouteMatch {
  route: BuiltRoute;
  params: object;
  url: URL;
}

export function findRoute(method: string | undefined, url: URL): RouteMatch | undefined {
  const wanted = method === "HEAD" ? "get" : method?.toLowerCase();
  for (const { route, matches } of MATCHERS) {
    const found = route.method === wanted && matches(url.pathname);
    if (found) return { route, params: found.params, url };
  }
}

export async function dispatch(
  handlers: Handlers<RouteName>,
  { route, params, url }: RouteMatch,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const handle = handlers[route.name] as (call: Record<keyof Call<RouteName>, unknown>) => unknown;
  const reply = await handle({
    params,
    query: route.query && readQuery(route.query, url),
    body: route.body && (await readBody(route.body, request)),
    headers: request.headers,
    isClosed: () => response.destroyed,
  });
  if (!route.produces) {
    const json = route.name === "status" ? statusJson(reply as Status) : JSON.stringify(reply);
    return send(response, json, { "content-type": "application/json" }, route.status);
  }
  const content = reply as Content;
  const headers = { "content-type": route.produces, ...content.headers };
  if (typeof content.body === "string") send(response, content.body, headers);
  else await sendStream(response, content.body, headers);
}
