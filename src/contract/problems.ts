import * as z from "zod";
import { nearest } from "../text/nearest.ts";

export interface Problem {
  path: PropertyKey[];
  message: string;
  /** Whether the key itself is wrong, rather than its value. */
  unknownKey: boolean;
}

/** Turns zod's issues into messages for people. For an unknown key, it suggests the nearest known one. */
export function problemsOf(error: z.ZodError, schema: z.ZodType): Problem[] {
  return error.issues.flatMap((issue): Problem[] => {
    const { path } = issue;
    if (issue.code !== "unrecognized_keys")
      return [{ path, message: issue.message.replace(/^Invalid \w+: /, ""), unknownKey: false }];
    const known = keysAt(z.toJSONSchema(schema, { io: "input" }), path);
    return issue.keys.slice(0, 10).map((key) => {
      const guess = nearest(key, known);
      const message = `unknown key. ${guess ? `Did you mean "${guess}"?` : `Expected one of: ${known.join(", ")}`}`;
      return { path: [...path, key], message, unknownKey: true };
    });
  });
}

function keysAt(schema: unknown, [step, ...rest]: PropertyKey[]): string[] {
  const { properties, additionalProperties, items, anyOf } = schema as z.core.JSONSchema.BaseSchema;
  if (anyOf) return anyOf.flatMap((choice) => keysAt(choice, step === undefined ? [] : [step, ...rest]));
  if (step === undefined) return Object.keys(properties ?? {});
  return keysAt(properties?.[String(step)] ?? items ?? additionalProperties ?? {}, rest);
}
