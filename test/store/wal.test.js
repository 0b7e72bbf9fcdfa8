import { copyFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { Store } from "../../src/store/store.ts";
import { sandbox } from "../support/index.js";

const MIB = 2 ** 20;

/** `syncMs` is how long each sync seems to take. */
function storeOn(syncMs) {
  const box = sandbox();
  let now = 0;
  const clock = vi.spyOn(performance, "now").mockImplementation(() => (now += syncMs));
  const store = new Store(box.dir);
  onTestFinished(() => store.db.close());
  /** Returns the log's greatest size meanwhile. */
  const write = async (rows) => {
    let most = 0;
    for (let n = 0; n < rows; n++) {
      store.journal.append({ event: "warning", detail: "x".repeat(MIB) });
      store.db.commit();
      await store.db.sync();
      most = Math.max(most, statSync(join(box.dir, "unwedge.db-wal")).size);
    }
    clock.mockRestore();
    return most / MIB;
  };
  return { box, write };
}

test("while the disk is quick, the log stays small, and its rows reach the database", async () => {
  const { box, write } = storeOn(1);
  expect(await write(12)).toBeLessThanOrEqual(4);
  copyFileSync(join(box.dir, "unwedge.db"), join(box.out, "unwedge.db"));
  const copy = new Store(box.out);
  expect(copy.journal.lastSeq()).toBeGreaterThanOrEqual(8);
  copy.db.close();
});

test("while the disk is busy, the checkpoint waits, but not without bound", async () => {
  const most = await storeOn(500).write(72);
  expect(most).toBeGreaterThan(60);
  expect(most).toBeLessThan(68);
});
