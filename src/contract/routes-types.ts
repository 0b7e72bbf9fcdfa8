// How the types of a route's request and reply are read from the route table.

import type * as z from "zod";
import type { ROUTES, RouteSchemas } from "./routes.ts";

export type Routes = typeof ROUTES;
export type RouteName = keyof Routes;

type SchemaOf<Name extends RouteName, Part extends keyof RouteSchemas> = Routes[Name] extends {
  schemas(s: never): Record<Part, infer Schema>;
}
  ? Schema
  : undefined;

export type QueryOf<Name extends RouteName> = z.output<SchemaOf<Name, "query">>;
export type BodyOf<Name extends RouteName> = z.output<SchemaOf<Name, "body">>;
export type ReplyOf<Name extends RouteName> = z.output<SchemaOf<Name, "reply">>;

/** What a caller gives: the body, or else the query. Fields that have defaults may be left out. */
export type InputOf<Name extends RouteName> =
  SchemaOf<Name, "body"> extends undefined ? Partial<QueryOf<Name>> : Fields<z.input<SchemaOf<Name, "body">>>;

/** zod types an empty object so that no key may be added to it, and the client adds `signal`. */
type Fields<Body> = Body extends Record<string, never> ? object : Body;

/** The names of a route's path parameters, in order: `["id", "requestId"]` for `/runs/:id/requests/:requestId`. */
export type ParamsOf<Name extends RouteName> = ParamsIn<Routes[Name]["path"]>;

type ParamsIn<Path> = Path extends `${string}:${infer Param}/${infer Rest}`
  ? [Param, ...ParamsIn<Rest>]
  : Path extends `${string}:${infer Param}`
    ? [Param]
    : [];

/** A string for each of a route's path parameters. */
export type PathArgumentsOf<Name extends RouteName> = Strings<ParamsOf<Name>>;

type Strings<Names extends unknown[]> = { [Index in keyof Names]: string };
