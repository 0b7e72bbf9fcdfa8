// What is stored outlives the daemon, and all views of it agree.

import { expect, test } from "vitest";
import { sandbox, until, waitFor } from "../support/index.js";

test("tasks keep the check that `serve` gave them, under the daemon that `ls` starts after a kill -9", async () => {
  const box = sandbox();
  const { crash } = await box.serve(["--verify", "false", "--retries", "0"]);
  const ids = [await box.add(waitFor("go")), await box.add("true")];
  await box.worker(ids[0]);
  await crash();
  box.signal("go");

  await until(async () => /failed/.test((await box.cli(["ls"])).stdout), "the running task to fail");
  // A daemon that was started only to answer leaves the queue alone until it is given work.
  await box.cli(["resume"]);
  for (const id of ids) expect(await box.ended(id)).toMatchObject({ reason: "verify", steps: [{ title: "false" }] });
});

test("a daemon adopts its workers while unwedge.yaml is invalid", async () => {
  const box = sandbox({ files: { "unwedge.yaml": 'verify: "false"\nretries: 0\n' } });
  const { crash } = await box.serve();
  const id = await box.add(waitFor("go"));
  const { pid } = await box.worker(id);
  await crash();
  box.write("unwedge.yaml", "verify: [unclosed\n");

  await box.serve();
  await box.worker(id, (run) => run.pid === pid);
  box.signal("go");
  expect(await box.ended(id)).toMatchObject({ reason: "verify", runs: [{ pid }] });
});

test("after a failed check the journal, /metrics and /tasks agree, and a run being killed shows as stopping", async () => {
  const box = sandbox();
  await box.serve();
  const { runs } = await box.ended(await box.add("true", { verify: "false", retries: 0 }));
  expect(runs).toMatchObject([{ outcome: "failed", reason: "verify" }]);
  const rows = await box.events(`event=run-ended&runId=${runs[0].id}`);
  expect(rows.map(({ run }) => run)).toEqual(runs);
  const counts = (await (await box.fetch("/metrics")).text()).match(/^unwedge_runs_total.* [1-9]\d*$/gm);
  expect(counts.join("\n")).toContain('unwedge_outcome="failed"');
  expect(counts.join("\n")).not.toContain('unwedge_outcome="succeeded"');

  const id = await box.add(`trap '' TERM; echo up; ${waitFor("go")}`, { budgets: { grace: "10m" } });
  await box.worker(id, ({ state }) => state === "progressing");
  const killed = box.cli(["kill", id]);
  await box.worker(id, ({ activity }) => activity === "stopping");
  expect((await box.api(`/tasks/${id}`)).runs).toMatchObject([{ activity: "stopping", outcome: null }]);
  box.signal("go");
  await killed;
  expect((await box.ended(id)).status).toBe("cancelled");
});
