import { existsSync } from "node:fs";
import type { OpenProject } from "../project/project.ts";
import type { Lock } from "./lock.ts";

const POLL_MS = 1000;

/**
 * Tells of a state folder that is deleted or read-only. A deleted one takes the daemon's address with it, so that is put
 * back: commands would otherwise report that the daemon has stopped, and start a second one beside its workers.
 */
export function watchStateFolder({ store, health, driver, root }: OpenProject, lock: Lock): () => void {
  const look = () => {
    const trouble = store.folder.trouble();
    if (!trouble) return health.clear("state folder");
    health.report("state folder", trouble.message);
    if (trouble.kind !== "deleted") return;
    const canBeFound = existsSync(root) && lock.restore();
    // One that `serve` started stays to say what has happened. Any other has no more to do.
    if (!canBeFound || !driver.getSnapshot().context.persistent) driver.send({ type: "drain", now: false });
  };
  const timer = setInterval(look, POLL_MS).unref();
  return () => clearInterval(timer);
}
