// Reads a request's query and body, and refuses one that does not fit its schema.

import type { IncomingMessage } from "node:http";
import { getStreamAsBuffer, MaxBufferError } from "get-stream";
import type * as z from "zod";
import { LIMITS } from "../contract/limits.ts";
import { problemsOf } from "../contract/problems.ts";
import { messageOf, Refusal } from "../contract/refusal.ts";

/** An empty value, as in `?after=&limit=`, counts as not given. */
export function readQuery<Schema extends z.ZodType>(schema: Schema, { searchParams }: URL): z.infer<Schema> {
  return validate(schema, Object.fromEntries([...searchParams].filter(([, value]) => value !== "")));
}

export async function readBody(schema: z.ZodType, request: IncomingMessage): Promise<unknown> {
  return validate(schema, await readJson(request));
}

function validate<Schema extends z.ZodType>(schema: Schema, input: unknown): z.infer<Schema> {
  const { data, error } = schema.safeParse(input);
  if (!error) return data;
  const problems = problemsOf(error, schema).map(({ path, message }) => ({ field: path.join(".") || "body", message }));
  const detail = problems.slice(0, 10).map(({ field, message }) => `${field}: ${message}`);
  throw new Refusal(400, detail.join("\n"), problems[0]?.field);
}

async function readJson(request: IncomingMessage): Promise<unknown> {
  const tooLarge = () =>
    new Refusal(413, `The request is over the limit of ${LIMITS.requestBytes / 2 ** 20} MiB.`, "body");
  if (Number(request.headers["content-length"]) > LIMITS.requestBytes) throw tooLarge();
  const chunks = request.iterator({ destroyOnReturn: false });
  const bytes = await getStreamAsBuffer(chunks, { maxBuffer: LIMITS.requestBytes }).catch((error) => {
    throw error instanceof MaxBufferError ? tooLarge() : error;
  });
  try {
    return JSON.parse(new TextDecoder().decode(bytes) || "{}");
  } catch (error) {
    throw new Refusal(400, `body: expected JSON. ${messageOf(error).split(",")[0]}`, "body");
  }
}
