// A restart changes nothing that a task was about to do, and a loop that nobody runs does not read as running.

import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { alive, ROOT, sandbox, until, waitFor } from "../support/index.js";
import {
  agent,
  agentRuns,
  fails,
  loopEnded,
  MERGE,
  printed,
  recorded,
  runPlan,
  says,
  ticked,
} from "./landing/support.js";

describe("a loop whose terminal was closed, and whose daemon was killed", () => {
  async function abandonedLoop() {
    const box = sandbox({ git: true, files: { "PLAN.md": "- [ ] one\n- [ ] two\n" } });
    const flags = agent(box, `touch $item $OUT/begun; ${waitFor("go")}; ${says("Done.")}`);
    const loop = runPlan(box, flags, MERGE);
    await recorded(box, "begun");
    loop.kill("SIGHUP");
    await loop;
    const { pid } = box.address;
    process.kill(pid, "SIGKILL");
    await until(() => !alive(pid));
    box.signal("go");
    await until(() => box.processes(true).length === 0);
    return box;
  }

  test("needs the user, and goes on with the command that the report gives", async () => {
    const box = await abandonedLoop();
    const report = await printed(box, "report");
    expect(report).toMatch(/^Needs you.*unwedge resume/s);
    expect(report).not.toContain("Still at work");
    expect((await box.cli(["resume"])).exitCode).toBe(0);
    await until(() => ticked(box).length === 2);
    expect(agentRuns(box)).toEqual(["one", "two"]);
  });

  test("needs nobody once `serve` has taken it up", async () => {
    const box = await abandonedLoop();
    await box.serve();
    expect(await loopEnded(box)).toBe("done");
    expect(await printed(box, "report")).toMatch(/^Nothing needs you/);
  });
});

describe("after a restart", () => {
  const CRASHES = { env: { NODE_OPTIONS: `--import ${join(ROOT, "test/support/crash-before-run.js")}` } };
  const TASK = { agent: "author", prompt: "Write the greeting.", review: "critic", land: "merge" };

  function reviewedProject({ author = "true", critic = "true" }) {
    const config =
      "agents: { author: { like: claude, executable: author }, critic: { like: claude, executable: critic } }";
    const box = sandbox({ git: true, files: { "unwedge.yaml": config } });
    const record = (name) => `date +%s >>$OUT/${name}.starts; cat >$OUT/${name}.prompt`;
    box.program("author", `${record("author")}; ${author}; echo hello >work; ${says("Written.")}`);
    box.program("critic", `${record("critic")}; ${critic}; ${says("VERDICT: PASS")}`);
    return box;
  }

  test("a reviewer that had not yet started gets the task and the change", async () => {
    const box = reviewedProject({ author: "touch $OUT/crash" });
    const daemon = await box.serve([], CRASHES);
    const id = await box.add(TASK);
    await daemon.exit;
    expect(box.recorded("critic.starts")).toEqual([]);
    await box.serve();
    expect(await box.ended(id)).toMatchObject({ landed: true });
    expect(box.recorded("critic.starts")).toHaveLength(1);
    expect(box.recorded("critic.prompt").join("\n")).toMatch(/Write the greeting\..*\+hello/s);
  });

  test("an author that had not yet started its second attempt gets the reviewer's findings", async () => {
    const sendBack = `touch $OUT/crash; ${says("It lacks a name.\nVERDICT: FAIL")}; exit`;
    const box = reviewedProject({
      author: "touch attempt.$UNWEDGE_ATTEMPT",
      critic: `if mkdir $OUT/once; then ${sendBack}; fi`,
    });
    const daemon = await box.serve([], CRASHES);
    const id = await box.add(TASK, { retries: 1 });
    await daemon.exit;
    await box.serve();
    expect(await box.ended(id)).toMatchObject({ landed: true, runs: { length: 2 } });
    expect(box.recorded("author.prompt")).toContain("It lacks a name.");
  });

  test.each(["critic", "author"])("the %s's usage limit is still waited out", async (name) => {
    const reset = Math.ceil(Date.now() / 1000) + 8;
    const limited = `if mkdir $OUT/once; then ${fails(`Claude AI usage limit reached|${reset}`, 429)}; fi`;
    const box = reviewedProject({ [name]: limited });
    const daemon = await box.serve();
    const id = await box.add(TASK);
    await until(async () => {
      const { loop, parked } = await box.api("/status");
      return loop.phase === "backoff" || parked.length > 0;
    });
    await daemon.crash();
    await box.serve();
    expect(await box.ended(id)).toMatchObject({ landed: true });
    const [, second, ...more] = box.recorded(`${name}.starts`).map(Number);
    expect(second).toBeGreaterThanOrEqual(reset);
    expect(more).toEqual([]);
  });
});
