import type { IncomingMessage, ServerResponse } from "node:http";
import querystring from "node:querystring";
import * as z from "zod";
import { LIMITS } from "../contract/limits.ts";
import { problemsOf } from "../contract/problems.ts";
import { messageOf, Refusal } from "../contract/refusal.ts";
import { JSON_TYPE, SENT, type Sent, send } from "./send.ts";

/** One route, described once: its input is validated by this, and `/openapi.json` is written from it. */
export interface RouteSpec<
  Query extends z.ZodObject = z.ZodObject,
  Body extends z.ZodType = z.ZodType,
  Reply extends z.ZodType = z.ZodType,
> {
  method: "get" | "post";
  path: string;
  summary: string;
  query?: Query;
  body?: Body;
  reply?: Reply;
  /** For a route that answers with something other than JSON. */
  produces?: string;
  status?: 200 | 202;
}

interface Call<Query, Body> {
  query: Query;
  body: Body;
  /** The path's one parameter. */
  param: string;
  request: IncomingMessage;
  response: ServerResponse;
}

type Answer = (request: IncomingMessage, response: ServerResponse) => Promise<void>;

/** It is built on node:http alone: a framework that speaks `fetch` would load that, for 8 MiB and 35 ms. */
export class Router {
  readonly specs: RouteSpec[] = [];
  readonly #routes: { spec: RouteSpec; pattern: RegExp; handle(call: Call<never, never>): unknown }[] = [];

  /** `handle` returns the reply, or answers through `response` itself. */
  add<Query extends z.ZodObject, Body extends z.ZodType, Reply extends z.ZodType>(
    spec: RouteSpec<Query, Body, Reply>,
    handle: (call: Call<z.infer<Query>, z.infer<Body>>) => z.infer<Reply> | Sent | Promise<z.infer<Reply> | Sent>,
  ): void {
    const pattern = new RegExp(`^${spec.path.replaceAll(".", "\\.").replace(/:\w+/, "([^/]+)")}$`);
    this.specs.push(spec);
    this.#routes.push({ spec, pattern, handle });
  }

  /** Undefined if no route matches. */
  find(method: string | undefined, { pathname, searchParams }: URL): Answer | undefined {
    const wanted = method === "HEAD" ? "get" : method?.toLowerCase();
    const route = this.#routes.find(({ spec, pattern }) => spec.method === wanted && pattern.test(pathname));
    if (!route) return undefined;
    const { spec, pattern, handle } = route;
    return async (request, response) => {
      // `?after=&limit=` says nothing.
      const given = () => Object.fromEntries([...searchParams].filter(([, value]) => value !== ""));
      const query = spec.query && valid(spec.query, given());
      const body = spec.body && valid(spec.body, await jsonOf(request));
      const param = querystring.unescape(pattern.exec(pathname)?.[1] ?? "");
      const reply = await handle({ query, body, param, request, response } as Call<never, never>);
      if (reply !== SENT) send(response, JSON.stringify(reply), JSON_TYPE, spec.status);
    };
  }
}

export const count = z.coerce.number().int().min(0);
export const flag = z.stringbool();

function valid<Schema extends z.ZodType>(schema: Schema, input: unknown): z.infer<Schema> {
  const { data, error } = schema.safeParse(input);
  if (!error) return data;
  const problems = problemsOf(error, schema).map(({ path, message }) => ({ field: path.join(".") || "body", message }));
  const detail = problems.slice(0, 10).map(({ field, message }) => `${field}: ${message}`);
  throw new Refusal(400, detail.join("\n"), problems[0]?.field);
}

async function jsonOf(request: IncomingMessage): Promise<unknown> {
  const tooLarge = () =>
    new Refusal(413, `The request is over the limit of ${LIMITS.requestBytes / 2 ** 20} MiB.`, "body");
  if (Number(request.headers["content-length"]) > LIMITS.requestBytes) throw tooLarge();
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request.iterator({ destroyOnReturn: false })) {
    size += chunk.length;
    if (size > LIMITS.requestBytes) throw tooLarge();
    chunks.push(chunk);
  }
  try {
    return JSON.parse(new TextDecoder().decode(Buffer.concat(chunks)) || "{}");
  } catch (error) {
    throw new Refusal(400, `body: expected JSON. ${messageOf(error).split(",")[0]}`, "body");
  }
}
