import { expect, test } from "vitest";
import { sandbox, until, waitFor } from "../support/index.js";

test("a loop whose terminal and daemon died is said to be interrupted, and `resume` finishes it", async () => {
  const box = sandbox({ git: true, files: { "PLAN.md": "- [ ] One\n- [ ] Two\n" } });
  const script = `echo started >>$OUT/starts; ${waitFor("go")}; echo $$ >>work.txt`;
  const loop = box.cli(["loop", "--plan", "PLAN.md", "--", "sh", "-c", script]);
  await until(() => box.recorded("starts").length === 1);
  loop.kill("SIGKILL");
  process.kill(box.address.pid, "SIGKILL");
  box.signal("go");
  const said = async (...args) => (await box.cli(args)).stdout;
  const advice = /The loop was interrupted.*\n.*To go on:\s+unwedge resume/;

  expect(await until(async () => (await said("status")).match(/Daemon stopped[\s\S]*/)?.[0])).toMatch(advice);
  const report = await said("report");
  expect(report).toMatch(advice);
  expect(report).not.toMatch(/Nothing needs you|Still at work/);
  expect(await said("tui")).toMatch(/The loop was interrupted.*\nInterrupted: /);

  // A subscriber keeps the dormant daemon from exiting as idle.
  await until(async () => (await said("ls")) && box.subscribe());
  expect(await said("status")).toMatch(advice);
  expect(await box.cli(["status", "--check"])).toMatchObject({ exitCode: 1, stdout: "the loop was interrupted" });
  expect(box.recorded("starts")).toHaveLength(1);

  await box.cli(["resume"]);
  await until(async () => (await box.api("/status")).lastLoop.stopped === "done");
  expect(await said("report")).toMatch(/^Nothing needs you/);
  await box.cli(["stop"]);
  expect(await said("status")).not.toContain("interrupted");
});
