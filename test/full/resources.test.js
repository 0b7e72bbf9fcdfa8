// These need user namespaces, for a file system and limits of their own.

import { mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { alive, BIN, sandbox, until, waitFor } from "../support/index.js";

function serveAfter(box, setUp, flags) {
  const serve = [process.execPath, BIN, "serve", "--port", "0", ...flags];
  return box.exec("unshare", ["--map-root-user", "--mount", "sh", "-c", `${setUp} && exec "$@"`, "sh", ...serve]);
}

test("on a full disk nothing unsaved is acknowledged, status says degraded, and the watchdog still kills", async () => {
  const box = sandbox();
  mkdirSync(box.state);
  const daemon = serveAfter(box, 'mount -t tmpfs -o size=8m none "$UNWEDGE_STATE_DIR"', [
    "--concurrency",
    "2",
    "--tick",
    "200ms",
  ]);
  // The file system is the daemon's alone, and is reached through its root.
  const inside = `/proc/${daemon.pid}/root${box.state}`;
  box.state = join(box.base, "state-from-outside");
  symlinkSync(inside, box.state);
  await until(() => box.address);

  const wedging = await box.add(`echo a; ${waitFor("full")}; sleep 600`, { budgets: { noProgress: "5s" } });
  const exiting = await box.add(`${waitFor("full")}; exit 9`);
  const [{ pid }] = [await box.worker(wedging), await box.worker(exiting)];
  expect(() => writeFileSync(join(inside, "ballast"), Buffer.alloc(8 * 2 ** 20))).toThrow(/ENOSPC/);
  box.signal("full");
  await until(async () => (await box.api("/status")).degraded.length > 0);
  for (const more of [{}, { env: { A: "b" } }]) {
    const response = await box.fetch("/tasks", {
      method: "POST",
      body: JSON.stringify({ id: "refused", command: ["true"], ...more }),
    });
    expect(response.status).toBe(507);
  }
  await until(async () => !alive(pid) && (await box.api("/status")).runs.active === 0);

  rmSync(join(inside, "ballast"));
  await until(async () => (await box.api("/status")).degraded.length === 0);
  expect((await box.ended(wedging)).reason).toBe("no-progress");
  expect((await box.ended(exiting)).runs[0].exitCode).toBe(9);
  expect((await box.fetch("/tasks/refused")).status).toBe(404);
  expect((await box.ended(await box.add("true"))).status).toBe("succeeded");
  const seqs = (await box.events()).map((row) => row.seq);
  expect(seqs).toEqual(seqs.map((_, index) => index + 1));
});

test("with no file watches left it says so, kills no healthy worker, and loses none", async () => {
  const box = sandbox();
  serveAfter(box, "echo 0 >/proc/sys/user/max_inotify_watches", []);
  await until(() => box.address);
  const id = await box.add("for n in 1 2 3 4 5 6; do sleep 0.5; echo $n; done", {
    budgets: { firstToken: "1900ms", noProgress: "1900ms" },
  });
  expect((await box.ended(id)).status).toBe("succeeded");
  expect((await box.events("event=warning")).map((row) => row.detail)).toEqual([
    expect.stringContaining("max_user_watches"),
  ]);
});
