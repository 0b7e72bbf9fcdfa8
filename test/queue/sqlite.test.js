import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { Views } from "../../src/project/views.ts";
import { LocalQueue } from "../../src/store/local-queue.ts";
import { Store } from "../../src/store/store.ts";
import { queueContract } from "./contract.js";

queueContract(() => {
  const dir = mkdtempSync(join(tmpdir(), "uw-"));
  const store = new Store(dir);
  onTestFinished(() => {
    store.db.close();
    rmSync(dir, { recursive: true });
  });
  return new LocalQueue(store, new Views({ store }).task);
});
