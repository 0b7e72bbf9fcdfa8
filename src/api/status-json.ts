import type { Run } from "../protocol/run.ts";
import type { Status } from "../protocol/status.ts";

const COMMA = Buffer.from(",");
/** A run that has not changed is presented as the same object, so it is encoded once. */
const encoded = new WeakMap<Run, Buffer>();

/** The status as JSON. Nearly all of it is its workers, and few of those change between two requests. */
export function statusJson({ workers, ...rest }: Status) {
  const parts: Buffer[] = [Buffer.from(`${JSON.stringify(rest).slice(0, -1)},"workers":[`)];
  for (const run of workers) {
    if (parts.length > 1) parts.push(COMMA);
    parts.push(encoded.get(run) ?? encode(run));
  }
  return Buffer.concat([...parts, Buffer.from("]}")]);
}

function encode(run: Run): Buffer {
  const bytes = Buffer.from(JSON.stringify(run));
  encoded.set(run, bytes);
  return bytes;
}
