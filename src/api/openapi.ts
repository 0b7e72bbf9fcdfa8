import * as z from "zod";
import { VERSION } from "../contract/version.ts";
import type { RouteSpec } from "./router.ts";

const Problem = z.object({ title: z.string(), status: z.int(), detail: z.string(), field: z.string().optional() });

/** OpenAPI 3.1 takes JSON Schema as it is, and zod writes that. */
export function openApi(specs: RouteSpec[]) {
  const paths: Record<string, Record<string, object>> = {};
  for (const spec of specs) {
    const path = spec.path.replace(/:(\w+)/, "{$1}");
    paths[path] = { ...paths[path], [spec.method]: operationOf(spec) };
  }
  return {
    openapi: "3.1.0",
    info: { title: "unwedge", version: VERSION },
    security: [{ bearer: [] }],
    components: { securitySchemes: { bearer: { type: "http", scheme: "bearer" } } },
    paths,
  };
}

function operationOf({ path, summary, query, body, reply, produces, status = 200 }: RouteSpec) {
  const inPath = [...path.matchAll(/:(\w+)/g)].map(([, name]) => ({
    name,
    in: "path",
    required: true,
    schema: { type: "string" },
  }));
  const inQuery = Object.entries(query?.shape ?? {}).map(([name, schema]) => ({
    name,
    in: "query",
    schema: schemaOf(schema),
  }));
  return {
    summary,
    parameters: [...inPath, ...inQuery],
    security: path === "/healthz" ? [] : undefined,
    requestBody: body && { content: { "application/json": { schema: schemaOf(body) } } },
    responses: {
      [status]: {
        description: summary,
        content: { [produces ?? "application/json"]: { schema: reply ? schemaOf(reply) : {} } },
      },
      default: { description: "A problem", content: { "application/problem+json": { schema: schemaOf(Problem) } } },
    },
  };
}

function schemaOf(schema: z.ZodType) {
  const { $schema, ...rest } = z.toJSONSchema(schema, { io: "input", unrepresentable: "any" });
  return rest;
}
