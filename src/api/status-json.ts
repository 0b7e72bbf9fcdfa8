import type { Run } from "../contract/run.ts";
import type { Status } from "../contract/status.ts";

/** A worker that has not changed is the same object, so its bytes are made once. Each has a comma before it. */
const encoded = new WeakMap<Run, Buffer>();

/** The status as JSON, between `before` and `after`. */
export function statusJson({ workers, ...rest }: Status, before = "", after = ""): Buffer {
  const parts = workers.map((run, index) => {
    const bytes = encoded.get(run) ?? Buffer.from(`,${JSON.stringify(run)}`);
    encoded.set(run, bytes);
    return index === 0 ? bytes.subarray(1) : bytes;
  });
  const head = `${before}${JSON.stringify(rest).slice(0, -1)},"workers":[`;
  return Buffer.concat([Buffer.from(head), ...parts, Buffer.from(`]}${after}`)]);
}
