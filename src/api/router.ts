import type { HttpBindings } from "@hono/node-server";
import { type Context, Hono } from "hono";
import * as z from "zod";
import { problemsOf } from "../protocol/issues.ts";
import { LIMITS } from "../protocol/limits.ts";
import { messageOf, Refusal } from "../protocol/refusal.ts";

export type Env = { Bindings: HttpBindings };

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
  context: Context<Env>;
}

export class Router {
  readonly app = new Hono<Env>();
  readonly specs: RouteSpec[] = [];

  add<Query extends z.ZodObject, Body extends z.ZodType, Reply extends z.ZodType>(
    spec: RouteSpec<Query, Body, Reply>,
    handle: (
      call: Call<z.infer<Query>, z.infer<Body>>,
    ) => z.infer<Reply> | Response | Promise<z.infer<Reply> | Response>,
  ): void {
    this.specs.push(spec);
    this.app[spec.method](spec.path, async (context) => {
      // `?after=&limit=` says nothing.
      const given = () => Object.fromEntries(Object.entries(context.req.query()).filter(([, value]) => value !== ""));
      const query = spec.query && valid(spec.query, given());
      const body = spec.body && valid(spec.body, await jsonOf(context));
      const [param = ""] = Object.values<string>(context.req.param());
      const reply = await handle({ query, body, param, context } as Call<z.infer<Query>, z.infer<Body>>);
      return reply instanceof Response ? reply : context.json(reply as object, spec.status ?? 200);
    });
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

async function jsonOf({ env: { incoming } }: Context<Env>): Promise<unknown> {
  const tooLarge = () =>
    new Refusal(413, `The request is over the limit of ${LIMITS.requestBytes / 2 ** 20} MiB.`, "body");
  if (Number(incoming.headers["content-length"]) > LIMITS.requestBytes) throw tooLarge();
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of incoming.iterator({ destroyOnReturn: false })) {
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
