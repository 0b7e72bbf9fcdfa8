import { readdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import Sqlite from "libsql";
import { WebSocket } from "ws";
import { until } from "../test/support/sandbox.js";
import { figure, median, printTable, spread, timings } from "./measure.mjs";
import { statusTimes } from "./peers.mjs";
import { unwedge, withSupervisor } from "./supervisors.mjs";

export async function growth() {
  const byWorkers = [];
  for (const count of [20, 200, 1000]) {
    const { p50, p99 } = await statusTimes(unwedge, count);
    byWorkers.push([count, figure(p50), figure(p99)]);
  }
  printTable("Growth with live workers", ["Workers", "Status p50 (ms)", "p99"], byWorkers);
  printTable(
    "Growth with history",
    ["Finished runs", "Status p50 (ms)", "Start-up (ms)"],
    [await withHistory(100), await withHistory(100_000)],
  );
}

/** Times status and start-up with `count` finished runs: one real run, copied with its task and its journal rows. */
function withHistory(count) {
  return withSupervisor(unwedge, async ({ box, start, client }) => {
    await box.ended(await box.add("echo a"));
    await box.cli(["stop"]);
    const db = new Sqlite(join(box.state, "unwedge.db"));
    db.exec(`CREATE TEMP TABLE n AS WITH RECURSIVE c(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM c WHERE i < ${count}) SELECT i FROM c;
      INSERT INTO tasks SELECT i, id || i, status, title, agent, lane, other_lane, priority, loop_id, created_at, ended_at, lease, facts, retried_by_hand FROM tasks, n;
      INSERT INTO runs SELECT i, id || i, task_id || i, ended_at, bytes, facts FROM runs, n;
      INSERT INTO journal SELECT NULL, at, event, run_id || i, task_id || i, body FROM n CROSS JOIN journal;
      PRAGMA wal_checkpoint(TRUNCATE)`);
    const startUps = [];
    while (startUps.length < 5) {
      await box.cli(["stop"]);
      startUps.push(...(await timings(1, () => start().then(() => box.api("/status")))));
    }
    if ((await box.api("/status")).queue.done !== count) throw new Error("the history is not all there");
    return [count, figure(median(await timings(500, (await client()).list, 100))), spread(startUps)];
  });
}

/** Runs 10,000 short tasks, to see whether the heap, the open descriptors or the number of actors grow. */
export async function soak() {
  const options = { env: { NODE_OPTIONS: "--inspect=127.0.0.1:9339" } };
  const rows = await withSupervisor(
    unwedge,
    async ({ box, pid }) => {
      const samples = [];
      for (let done = 100; done <= 10_000; done += 100) {
        for (let n = 0; n < 100; n++) await box.add("echo a");
        await until(async () => (await box.api("/status")).queue.done === done);
        if (done % 2000 !== 0) continue;
        await setTimeout(1000);
        const { actors } = await box.api("/actors");
        samples.push([done, figure(await heapMiB(9339)), readdirSync(`/proc/${pid}/fd`).length, actors.length]);
      }
      return samples;
    },
    options,
  );
  printTable("Soak", ["Tasks done", "Heap after a collection (MiB)", "Descriptors", "Actors"], rows);
}

async function heapMiB(port) {
  const [{ webSocketDebuggerUrl }] = await (await fetch(`http://127.0.0.1:${port}/json`)).json();
  const socket = new WebSocket(webSocketDebuggerUrl);
  const next = (event) => new Promise((resolve) => socket.once(event, resolve));
  await next("open");
  const ask = async (method) => {
    socket.send(JSON.stringify({ id: 1, method }));
    return JSON.parse(await next("message")).result;
  };
  await ask("HeapProfiler.collectGarbage");
  const { usedSize } = await ask("Runtime.getHeapUsage");
  socket.close();
  await next("close");
  return usedSize / 2 ** 20;
}
