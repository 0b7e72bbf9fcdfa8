import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { findProgram } from "../../src/os/files.ts";
import { procTable } from "../../src/os/proc-table.ts";
import { identify, MARKER, probe, processes } from "../../src/os/processes.ts";
import { psTable } from "../../src/os/ps-table.ts";
import { Tree } from "../../src/os/tree.ts";
import { alive, sandbox, until } from "../support/index.js";

const tables = process.platform === "linux" ? { proc: procTable, ps: psTable } : { ps: psTable };

describe.each(Object.entries(tables))("through %s", (name, table) => {
  test("a process is its pid and its start time", async () => {
    const child = sandbox().exec("sleep", ["600"]);
    const id = await identify(child.pid, table);
    expect(await table.one(child.pid)).toMatchObject({ ppid: process.pid, state: expect.stringMatching(/^[A-Z]$/) });
    await until(async () => (await table.commandOf(child.pid)) === "sleep 600");
    expect([await probe(id, table), await probe({ ...id, start: "earlier" }, table)]).toEqual(["alive", "gone"]);
    child.kill();
    await child;
    expect(await probe(id, table)).toBe("gone");
  });

  test.runIf(process.platform === "linux" && findProgram("cc"))(
    "a process whose main thread has ended is alive",
    async () => {
      const source = `#include <pthread.h>
      #include <unistd.h>
      void *rest(void *_) { pause(); return 0; }
      int main() { pthread_t t; pthread_create(&t, 0, rest, 0); pthread_exit(0); }`;
      const box = sandbox({ files: { "main.c": source } });
      await box.exec("cc", ["-pthread", "main.c"]);
      const { pid } = box.exec("./a.out", []);
      await until(() => readFileSync(`/proc/${pid}/stat`, "utf8").includes(") Z "));
      const id = await identify(pid, table);
      expect(id).toMatchObject({ pid });
      const tree = new Tree("none", table);
      tree.include(id);
      await tree.end("SIGTERM", AbortSignal.timeout(30_000));
      expect([...tree.signalled]).toEqual([pid]);
    },
  );

  test("a tree is ended whole, and a stranger at a remembered pid is spared", async () => {
    const box = sandbox();
    const runId = `${name}-${process.pid}`;
    const stranger = box.exec("sleep", ["600"], { detached: true });
    box.exec("sh", ["-c", "env -i /bin/sleep 600 & echo $$ $! >$OUT/pids; wait"], { env: { [MARKER]: runId } });
    const pids = (await until(() => box.recorded("pids")[0])).split(" ");
    const tree = new Tree(runId, table);
    tree.include({ pid: stranger.pid, start: "earlier" });
    tree.setHelpers(stranger.pid, stranger.pid, false);
    await tree.end("SIGTERM", AbortSignal.timeout(30_000));
    expect([...pids, stranger.pid].map(alive)).toEqual([false, false, true]);
  });
});

test("a run that was started from inside another keeps its own marker", async () => {
  const box = sandbox();
  const inner = `require("child_process").spawn("sh", ["-c", "sleep 600 & echo $PPID $$ $! >$OUT/pids; wait"],
    { detached: true, env: { ...process.env, ${MARKER}: "inner" } })`;
  box.exec(process.execPath, ["-e", inner], { env: { [MARKER]: "outer" } });
  const pids = (await until(() => box.recorded("pids")[0])).split(" ").map(Number);
  const all = await processes.all();
  expect(pids.map((pid) => all.find((info) => info.pid === pid).marker)).toEqual(["outer", "inner", "inner"]);
});

test("a table that cannot be read says unknown, and never that a tree is gone", async () => {
  const fail = () => Promise.reject(new Error("ps failed"));
  const broken = { boot: fail, one: fail, all: fail };
  expect(await probe({ pid: process.pid, start: "" }, broken)).toBe("unknown");
  const tree = new Tree("none", broken);
  await expect(tree.end("SIGTERM", AbortSignal.timeout(100))).rejects.toThrow();
  expect(tree.gone).toBe(false);
});
