import { existsSync, renameSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { HeartbeatFile } from "../../src/status/heartbeat-file.ts";
import { sandbox } from "../support/index.js";

test("the heartbeat does not make a moved project's folder again", async () => {
  const box = sandbox();
  const path = () => join(box.dir, ".selfbuild/heartbeat.json");
  const beat = () => new Promise((resolve) => new HeartbeatFile(box.dir, path, resolve).write({}));
  expect([await beat(), existsSync(path())]).toEqual([null, true]);
  renameSync(box.dir, `${box.dir}-moved`);
  expect([(await beat())?.code, existsSync(box.dir)]).toEqual(["ENOENT", false]);
});
