// How values and ids are written into BullMQ.

/** JSON within JSON, since PostgreSQL's `jsonb` refuses a NUL or half a surrogate pair, which any text may hold. */
export interface Packed<Value> {
  json: string;
  /** Only for the type checker. */
  of?: Value;
}

export function pack<Value>(value: Value): Packed<Value> {
  return { json: JSON.stringify(value) };
}

export function unpack<Value>(packed: Packed<Value>): Value {
  return JSON.parse(packed.json);
}

/** For a job's progress or result, which BullMQ leaves untyped, and which may not be there yet. */
export function unpackIfAny<Value>(field: unknown): Value | undefined {
  return field && typeof field === "object" && "json" in field ? JSON.parse(String(field.json)) : undefined;
}

/** BullMQ takes no colon in an id, and no id that is a number. */
export function jobIdOf(name: string): string {
  return `t${Buffer.from(name).toString("base64url")}`;
}

export function nameOf(jobId: string): string {
  return Buffer.from(jobId.slice(1), "base64url").toString();
}
