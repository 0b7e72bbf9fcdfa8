// Writes /openapi.json from the route table. OpenAPI 3.1 takes JSON Schema as it is, and zod writes that.

import * as z from "zod";
import * as schemas from "../contract/routes-schemas.ts";
import { VERSION } from "../contract/version.ts";
import { BUILT_ROUTES, type BuiltRoute } from "./router.ts";

const OPTIONS = { io: "input", unrepresentable: "any" } as const;
const uri = (name: string) => `#/components/schemas/${name}`;

export function openApi() {
  const names = schemaNames();
  const ref = (schema: z.ZodType) => ({ $ref: uri(names.get(schema)?.id ?? "") });
  const paths: Record<string, Record<string, object>> = {};
  for (const route of BUILT_ROUTES) {
    const path = route.path.replace(/:(\w+)/g, "{$1}");
    paths[path] = { ...paths[path], [route.method]: operationOf(route, ref) };
  }
  const all = z.toJSONSchema(names, { ...OPTIONS, uri }).schemas;
  const text = JSON.stringify([paths, all], (key, value) => (key === "$id" ? undefined : value));
  const used = Object.entries(all).filter(([name]) => text.includes(`"${uri(name)}"`));
  return {
    openapi: "3.1.0",
    info: { title: "unwedge", version: VERSION, license: { name: "MIT", identifier: "MIT" } },
    servers: [{ url: "/", description: "The daemon that served this document" }],
    security: [{ bearer: [] }],
    paths,
    components: {
      securitySchemes: { bearer: { type: "http", scheme: "bearer" } },
      schemas: Object.fromEntries(used.map(([name, { $schema, $id, ...schema }]) => [name, schema])),
    },
  };
}

/** An exported schema keeps its name. Others are named after their row or route: `RunEndedRow`, `TasksReply`. */
function schemaNames() {
  const names = z.registry<{ id: string }>();
  const name = (schema: unknown, id: string) => {
    if (schema instanceof z.ZodType && !names.has(schema)) names.add(schema, { id });
  };
  for (const [id, schema] of Object.entries(schemas)) if (/^[A-Z]/.test(id)) name(schema, id);
  for (const row of schemas.Row.options) name(row, `${pascalCase(row.shape.event.value)}Row`);
  for (const route of BUILT_ROUTES) {
    name(route.body, `${pascalCase(route.name)}Body`);
    name(route.reply, `${pascalCase(route.name)}Reply`);
  }
  return names;
}

function operationOf(route: BuiltRoute, ref: (schema: z.ZodType) => object) {
  const { name, path, summary, query, body, reply, produces = "application/json", status = 200 } = route;
  const inPath = [...path.matchAll(/:(\w+)/g)].map(([, name]) => ({
    name,
    in: "path",
    required: true,
    schema: { type: "string" },
  }));
  const inQuery = Object.entries(query?.shape ?? {}).map(([name, field]) => {
    const { $schema, ...schema } = z.toJSONSchema(field, OPTIONS);
    return { name, in: "query", schema };
  });
  const problem = { "application/problem+json": { schema: ref(schemas.Problem) } };
  return {
    operationId: name,
    summary,
    parameters: [...inPath, ...inQuery],
    // The other public route takes a ticket as its bearer.
    security: name === "health" ? [] : undefined,
    requestBody: body && { content: { "application/json": { schema: ref(body) } } },
    responses: {
      [status]: { description: summary, content: { [produces]: { schema: reply ? ref(reply) : { type: "string" } } } },
      "4XX": { description: "The request is refused", content: problem },
      default: { description: "The daemon has a fault", content: problem },
    },
  };
}

function pascalCase(name: string): string {
  return name.replace(/(?:^|-)(\w)/g, (_, letter) => letter.toUpperCase());
}
