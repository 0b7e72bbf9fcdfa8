import { expect, test } from "vitest";
import { waitingTask } from "../../src/store/waiting.ts";
import { until } from "../support/index.js";

export const ANY = { closedLanes: [], loopId: null, holdNew: "none" };

export function task(id, more = {}) {
  const request = { agent: "claude", prompt: `Do ${id}` };
  return {
    id,
    title: id,
    agent: "claude",
    lanes: ["claude"],
    priority: 0,
    createdAt: 1e12,
    loopId: null,
    request,
    ...more,
  };
}

export function ended(queued, status = "succeeded", more = {}) {
  return { ...waitingTask(queued), status, endedAt: new Date().toISOString(), ...more };
}

export const claimed = (queue) => until(() => queue.claim(ANY), "a task to claim");

/** What every queue must do. `open` gives a new, empty one, with lanes for claude and codex. */
export function queueContract(open) {
  const statusOf = async (queue, id) => (await queue.get(id))?.status;
  const drain = async (queue, filter = ANY) => {
    const grant = await queue.claim(filter);
    return grant ? [grant.task.id, ...(await drain(queue, filter))] : [];
  };

  test("a task waits, is claimed whole, is renewed and ends", async () => {
    const queue = open();
    expect(await queue.claim(ANY)).toBeNull();
    expect(await queue.get("a")).toBeUndefined();
    expect(await queue.add(task("a"))).toBe(true);
    expect(await queue.get("a")).toEqual({ ...waitingTask(task("a")), actions: expect.any(Array) });

    const grant = await queue.claim(ANY);
    expect(grant).toMatchObject({ task: task("a"), lease: { taskId: "a", earlier: [] } });
    expect(await statusOf(queue, "a")).toBe("running");
    const before = Date.now();
    const renewal = await queue.renew(grant.lease, waitingTask(task("a")));
    expect(renewal.result).toBe("renewed");
    expect(renewal.renewedAt).toBeGreaterThanOrEqual(before);

    expect(await queue.settle(grant.lease, ended(task("a")))).toBe(true);
    expect(await queue.get("a")).toMatchObject({ status: "succeeded", endedAt: expect.any(String) });
    expect(await queue.claim(ANY)).toBeNull();
  });

  test("the same id twice is one task, in whichever lane, and also once it has ended", async () => {
    const queue = open();
    await Promise.all([queue.add(task("a")), queue.add(task("a"))]);
    expect(await queue.add(task("a", { title: "other", lanes: ["codex"] }))).toBe(false);
    const grant = await queue.claim(ANY);
    expect(grant.task.title).toBe("a");
    await queue.settle(grant.lease, ended(task("a")));
    expect(await queue.add(task("a"))).toBe(false);
    expect(await drain(queue)).toEqual([]);
  });

  test("any id and any prompt come back as they went in", async () => {
    const queue = open();
    const request = { agent: "claude", prompt: `nul \0, half a pair \ud83d, ${"long ".repeat(200_000)}` };
    for (const id of ["7", "0:1", "a/b c'\"%", "日本語"]) {
      await queue.add(task(id, { request }));
      const grant = await queue.claim(ANY);
      expect(grant.task.id).toBe(id);
      expect(grant.task.request.prompt === request.prompt).toBe(true);
      const result = ended(task(id), "failed", { detail: "it printed \0" });
      expect((await queue.renew(grant.lease, result)).result).toBe("renewed");
      expect(await queue.settle(grant.lease, result)).toBe(true);
    }
  });

  test("higher priority goes first, and then the oldest", async () => {
    const queue = open();
    const priorities = { a: 0, b: -1_000_000, c: 1_000_000, d: 0, e: 5 };
    for (const [id, priority] of Object.entries(priorities)) await queue.add(task(id, { priority }));
    expect(await drain(queue)).toEqual(["c", "e", "a", "d", "b"]);
  });

  test("a closed lane is passed over, and nothing new is claimed while new work is held", async () => {
    const queue = open();
    await queue.add(task("a"));
    await queue.add(task("b", { lanes: ["codex"] }));
    expect(await drain(queue, { ...ANY, holdNew: "all" })).toEqual([]);
    expect(await drain(queue, { ...ANY, closedLanes: ["claude"] })).toEqual(["b"]);
    expect(await drain(queue)).toEqual(["a"]);
  });

  test("claims that race get each task once", async () => {
    const queue = open();
    const ids = Array.from({ length: 20 }, (_, n) => `t${n}`);
    for (const id of ids) await queue.add(task(id));
    const won = await Promise.all(Array.from({ length: 5 }, () => drain(queue)));
    expect(won.flat().sort()).toEqual(ids.sort());
  });

  test("a released task is claimed again, and the old lease is good for nothing", async () => {
    const queue = open();
    await queue.add(task("a"));
    const { lease: stale } = await queue.claim(ANY);
    await queue.release(stale, waitingTask(task("a")));
    expect(await statusOf(queue, "a")).toBe("queued");

    const { lease } = await claimed(queue);
    expect(await queue.renew(stale, waitingTask(task("a")))).toEqual({ result: "refused" });
    expect(await queue.settle(stale, ended(task("a"), "failed"))).toBe(false);
    await queue.release(stale, waitingTask(task("a")));
    expect(await statusOf(queue, "a")).toBe("running");
    expect(await queue.settle(lease, ended(task("a")))).toBe(true);
    expect(await queue.settle(stale, ended(task("a"), "failed"))).toBe(false);
    expect(await statusOf(queue, "a")).toBe("succeeded");
  });

  test("cancel ends a task that waits, and no other", async () => {
    const queue = open();
    for (const id of ["running", "waiting"]) await queue.add(task(id));
    const { lease } = await queue.claim(ANY);
    expect(await queue.cancel("waiting")).toBe(true);
    expect(await queue.get("waiting")).toMatchObject({ status: "cancelled", endedAt: expect.any(String) });
    for (const id of ["running", "waiting", "unknown"]) expect(await queue.cancel(id)).toBe(false);
    expect(await queue.add(task("waiting"))).toBe(false);
    expect(await drain(queue)).toEqual([]);
    expect(await queue.settle(lease, ended(task("running")))).toBe(true);
  });
}
