import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { LocalQueue } from "../../src/scheduler/local-queue.ts";
import { Views } from "../../src/status/views.ts";
import { Store } from "../../src/store/store.ts";
import { claimed, ended, queueContract, task } from "./contract.js";

const IDLE_DRIVER = { getSnapshot: () => ({ context: { tasks: [] } }) };

function open() {
  const dir = mkdtempSync(join(tmpdir(), "uw-"));
  const store = new Store(dir);
  onTestFinished(() => {
    store.db.close();
    rmSync(dir, { recursive: true });
  });
  return { store, queue: new LocalQueue(store, new Views({ store, takeovers: new Set() }, () => IDLE_DRIVER).task) };
}

queueContract(() => open().queue);

test("a task's ending and its row in the journal are stored together, or not at all", async () => {
  const { store, queue } = open();
  await queue.add(task("a"));
  const { lease } = await claimed(queue);
  const stored = () => [store.tasks.get("a").status, store.journal.read({}).map(({ seq, status }) => [seq, status])];
  store.db.run("CREATE TRIGGER refuse BEFORE INSERT ON journal BEGIN SELECT RAISE(ABORT, 'full'); END");
  await expect(queue.settle(lease, ended(task("a"), "failed"))).rejects.toThrow("cannot be written");
  expect(stored()).toEqual(["running", []]);
  store.db.run("DROP TRIGGER refuse");
  await queue.settle(lease, ended(task("a"), "failed"));
  expect(stored()).toEqual(["failed", [[1, "failed"]]]);
});
