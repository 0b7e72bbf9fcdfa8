import { randomUUID } from "node:crypto";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { BullQueue } from "../../src/scheduler/shared/bullmq.ts";
import { Engine } from "../../src/scheduler/shared/engine.ts";
import { jobIdOf } from "../../src/scheduler/shared/packed.ts";
import { waitingTask } from "../../src/store/waiting.ts";
import { ANY, claimed, ended, queueContract, task } from "../scheduler/contract.js";
import { ENGINES, startDatabase } from "../support/databases.js";
import { until } from "../support/index.js";
import { startProxy } from "../support/proxy.js";

describe.each(ENGINES)("%s", (kind) => {
  let database;
  beforeAll(async () => {
    database = await startDatabase(kind);
  });
  afterAll(() => database?.dispose());

  function open({ name = randomUUID(), leaseMs = 90_000, lanes = ["claude", "codex"], url = database.url() } = {}) {
    const engine = new Engine({ url, name, leaseMs });
    onTestFinished(() => engine.close());
    return new BullQueue(engine, leaseMs, () => lanes);
  }

  queueContract(open);

  test("requeue makes a task that has ended wait again, and no other", async () => {
    const queue = open();
    for (const id of ["failed", "cancelled"]) await queue.add(task(id));
    const { lease } = await queue.claim(ANY);
    for (const id of ["failed", "cancelled", "unknown"]) expect(await queue.requeue(id)).toBe(false);
    await queue.settle(lease, ended(task("failed"), "failed", { reason: "exit" }));
    await queue.cancel("cancelled");
    for (const id of ["failed", "cancelled"]) {
      expect(await queue.requeue(id)).toBe(true);
      expect(await queue.get(id)).toMatchObject({ status: "queued", endedAt: null, reason: null });
      const grant = await queue.claim(ANY);
      expect(grant.task).toEqual(task(id));
      expect((await queue.renew(grant.lease, waitingTask(task(id)))).result).toBe("renewed");
    }
  });

  test("a lease that is not renewed lapses, even where no live host has the agent, and its result is refused", async () => {
    const name = randomUUID();
    const engine = new Engine({ url: database.url(), name, leaseMs: 1000 });
    const [dying, bystander] = [
      new BullQueue(engine, 1000, () => ["claude"]),
      open({ name, leaseMs: 1000, lanes: [] }),
    ];
    await dying.add(task("a"));
    const { lease: stale } = await dying.claim(ANY);
    const live = { id: "run-1", attempt: 1, state: "progressing", outcome: null, endedAt: null };
    await dying.renew({ ...stale, durationMs: 2000 }, { ...waitingTask(task("a")), runs: [live] });
    await engine.close();

    await until(async () => (await bystander.counts(["claude"])).pending === 1);
    const lapsed = { id: "run-1", outcome: "killed", reason: "lease-lost", endedAt: expect.any(String) };
    expect(await bystander.get("a")).toMatchObject({ status: "queued", runs: [lapsed] });
    const heir = open({ name });
    const { lease } = await claimed(heir);
    expect(lease.earlier).toMatchObject([lapsed]);
    expect(await bystander.get("a")).toMatchObject({ status: "running", runs: [lapsed] });
    expect(await bystander.settle(stale, ended(task("a"), "failed"))).toBe(false);
    expect(await heir.settle(lease, ended(task("a")))).toBe(true);
  });

  test("a holder that missed the answer may settle again, and the first result stands", async () => {
    const queue = open();
    await queue.add(task("a"));
    const { lease } = await queue.claim(ANY);
    expect(await queue.settle(lease, ended(task("a")))).toBe(true);
    expect(await queue.settle(lease, ended(task("a"), "failed"))).toBe(true);
    expect((await queue.get("a")).status).toBe("succeeded");
  });

  test("a holder learns of a cancel as it renews, and if it hands the task back nobody runs it", async () => {
    const queue = open();
    await queue.add(task("a"));
    const { lease } = await queue.claim(ANY);
    await queue.cancel("a");
    expect((await queue.renew(lease, waitingTask(task("a")))).result).toBe("cancelled");
    await queue.release(lease, { ...waitingTask(task("a")), reason: "lease-lost" });
    expect(await queue.claim(ANY)).toBeNull();
    expect((await queue.get("a")).status).toBe("cancelled");
  });

  test("tasks are counted and listed, and only those that have ended are pruned", async () => {
    const queue = open();
    for (const id of ["done", "running", "cancelled", "waiting"]) await queue.add(task(id));
    await queue.settle((await queue.claim(ANY)).lease, ended(task("done")));
    await queue.claim(ANY);
    await queue.cancel("cancelled");
    expect(await queue.counts(["claude", "codex"])).toEqual({ pending: 1, claimed: 1, done: 2 });
    await queue.prune(3_600_000);
    expect(await queue.ids()).toEqual(["waiting", "cancelled", "running", "done"]);
    expect(await queue.ids(2)).toEqual(["waiting", "cancelled"]);
    await until(() => queue.prune(1).then(async () => (await queue.ids()).length === 2));
    expect(await queue.ids()).toEqual(["waiting", "running"]);
    expect(await queue.add(task("done"))).toBe(true);
  });

  test("a task of which only the listing is left does not read as waiting, and can be added again", async () => {
    const name = randomUUID();
    const [queue, engine] = [open({ name }), new Engine({ url: database.url(), name, leaseMs: 90_000 })];
    onTestFinished(() => engine.close());
    await queue.add(task("a"));
    await engine.call(() => engine.queue("lane.claude").remove(jobIdOf("a")));
    expect([await queue.get("a"), await queue.cancel("a"), await queue.requeue("a")]).toEqual([
      undefined,
      false,
      false,
    ]);
    await queue.add(task("a"));
    expect((await claimed(queue)).task.id).toBe("a");
  });

  test("a host needs two connections at most, however many lanes it has", async () => {
    const link = await startProxy(database.port);
    const lanes = Array.from({ length: 12 }, (_, n) => `agent-${n}`);
    const queue = open({ lanes, url: database.url(link.port) });
    onTestFinished(() => link.close());
    await Promise.all(lanes.map((lane) => queue.add(task(lane, { lanes: [lane] }))));
    await Promise.all(lanes.map(() => claimed(queue)));
    expect(link.connections()).toBeLessThanOrEqual(2);
  });

  test("a claim whose answer comes too late is handed back", async () => {
    const link = await startProxy(database.port);
    const queue = open({ leaseMs: 12_000, lanes: ["claude"], url: database.url(link.port) });
    onTestFinished(() => link.close());
    await queue.claim(ANY);
    await queue.add(task("a"));
    link.cut();
    await expect(queue.claim(ANY)).rejects.toMatchObject({ status: 503 });
    link.mend();
    const began = Date.now();
    const { lease } = await claimed(queue);
    expect(lease.renewedAt).toBeLessThan(began + lease.durationMs);
  });

  test("a wrong password is refused with the reason, and without the password", async () => {
    const queue = open({ url: database.url(undefined, "mistaken@word") });
    const { status, message } = await queue.get("a").catch((error) => error);
    expect(status).toBe(503);
    expect(message).toMatch(/cannot be used: .*password/);
    expect(message).not.toContain("mistaken");
  });
});
