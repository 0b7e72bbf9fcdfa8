import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { LocalQueue } from "../../src/scheduler/local-queue.ts";
import { Views } from "../../src/status/views.ts";
import { Store } from "../../src/store/store.ts";
import { queueContract } from "./contract.js";

const IDLE_DRIVER = { getSnapshot: () => ({ context: { tasks: [] } }) };

queueContract(() => {
  const dir = mkdtempSync(join(tmpdir(), "uw-"));
  const store = new Store(dir);
  onTestFinished(() => {
    store.db.close();
    rmSync(dir, { recursive: true });
  });
  return new LocalQueue(store, new Views({ store, takeovers: new Set() }, () => IDLE_DRIVER).task);
});
