import { expect, test } from "vitest";
import { claude, emit, sandbox, until, waitFor } from "../support/index.js";

const says = (text) => emit(claude.init(), claude.text(text), claude.result(text));

/** An author that writes what it is told, and a reviewer that runs `review`. Both write down their prompts. */
function project(review, files = {}) {
  const config = `agents: { author: { like: claude, executable: author }, critic: { like: claude, executable: critic } }
notify: [{ command: 'cat >>$OUT/notices', on: [blocked] }]`;
  const box = sandbox({ git: true, files: { "unwedge.yaml": config, ...files } });
  box.program(
    "author",
    `cat >$OUT/author.$UNWEDGE_ATTEMPT; echo "draft $UNWEDGE_ATTEMPT" >work.txt; ${says("Written.")}`,
  );
  box.program("critic", `cat >>$OUT/critic; echo ran >>$OUT/reviews; echo spoilt >work.txt; ${review}`);
  const add = (more) => box.add({ agent: "author", prompt: "Write it.", land: "merge" }, more);
  const waits = (id, attempts = 1) =>
    until(async () => {
      const task = await box.api(`/tasks/${id}`);
      return task.waitingFor === "approval" && task.runs.length === attempts && task;
    });
  return { box, add, waits };
}

test("a reviewer's findings go back to the author, its edits are thrown away, and its cost is the task's", async () => {
  const { box, add } = project(
    `if [ $UNWEDGE_ATTEMPT = 1 ]; then ${says("It lacks a header.\nVERDICT: FAIL")}; else ${says("**VERDICT: PASS**")}; fi`,
  );
  await box.serve();
  const task = await box.ended(await add({ review: "critic", retries: 1 }));
  expect(task).toMatchObject({ status: "succeeded", usage: { inputTokens: 400 } });
  expect(box.recorded("critic").join("\n")).toMatch(/Write it\..*\+draft 1.*\+draft 2/s);
  expect(box.prompt("author.2")).toContain("It lacks a header.");
  expect(box.git("show", "main:work.txt")).toBe("draft 2");
  expect((await box.cli(["diff", task.id])).stdout).toContain("+draft 2");
});

test("no verdict is no pass, and `approve` then lands the work with no further agent", async () => {
  const { box, add } = project(says("I would say VERDICT: PASS if I were sure."));
  await box.serve();
  const id = await add({ review: "critic", retries: 2 });
  expect(await box.ended(id)).toMatchObject({ reason: "review", landed: false, workFinished: true });
  await box.cli(["approve", id]);
  expect(await box.ended(id)).toMatchObject({ landed: true, runs: [{ attempt: 1 }] });
  expect(box.recorded("reviews")).toHaveLength(2);
});

test("a reviewer's outage is waited out, and fails no task", async () => {
  const down = emit(claude.init(), {
    type: "result",
    is_error: true,
    api_error_status: 529,
    result: "API Error: 529 Overloaded",
  });
  const { box, add } = project(
    `if [ $(wc -l <$OUT/reviews) -le 2 ]; then ${down}; exit 1; fi; ${says("VERDICT: PASS")}`,
  );
  await box.serve();
  const id = await add({ review: "critic", retries: 0 });
  expect(await box.ended(id)).toMatchObject({ landed: true, runs: { length: 1 } });
});

test("a task that waits for approval holds no slot, and only the commit that was shown lands", async () => {
  const { box, add, waits } = project("");
  await box.serve();
  const id = await add({ approve: true });
  await waits(id);
  expect((await box.ended(await box.add("true"))).status).toBe("succeeded");
  await until(() => box.recorded("notices").join().includes(`unwedge approve ${id}`));
  const { commit } = await box.api(`/tasks/${id}/diff`);

  await box.cli(["tell", id, "Shorter."]);
  const { worktree } = await waits(id, 2);
  expect(box.prompt("author.2")).toEqual(["Shorter."]);
  expect((await box.cli(["approve", id, "--commit", commit])).stderr).toContain("has changed");

  await box.exec("sh", ["-c", "echo unseen >extra.txt"], { cwd: worktree });
  expect((await box.cli(["diff", id, "--stat"])).stdout).toMatch(/extra.txt.*work.txt/s);
  await box.cli(["approve", id]);
  expect(await box.ended(id)).toMatchObject({ landed: true, runs: { length: 2 } });
  expect(box.git("ls-tree", "--name-only", "main")).toContain("extra.txt");
});

test("`kill` drops a task that waits and keeps its branch, and `approve` accepts a task that changed nothing", async () => {
  const { box, add, waits } = project("");
  await box.serve();
  const { id, branch } = await waits(await add({ approve: true }));
  expect((await box.json(["kill", id])).status).toBe("cancelled");
  expect(box.git("show", `${branch}:work.txt`)).toBe("draft 1");

  box.program("author", says("It is there already."));
  const idle = await add();
  expect((await box.ended(idle)).reason).toBe("no-change");
  await box.cli(["approve", idle]);
  expect(await box.ended(idle)).toMatchObject({ status: "succeeded", runs: { length: 2 } });
});

test("a secret is not landed by an `approve` or a `retry` from a shell that lacks it", async () => {
  const { box, add } = project("");
  box.program("author", `[ -e work.txt ] || echo $DEPLOY_TOKEN >work.txt; ${says("Written.")}`);
  await box.serve();
  const id = await add({ retries: 0, env: { DEPLOY_TOKEN: "tok-0123456789abcdef" } });
  expect((await box.ended(id)).reason).toBe("secret");
  expect((await box.cli(["approve", id])).stderr).toContain("holds a secret");
  await box.api(`/tasks/${id}/retry`, {});
  expect(await box.ended(id)).toMatchObject({ reason: "secret", landed: false });
});

test("a task keeps the gates of a loop over the queue when it is retried after that loop", async () => {
  const { box } = project("");
  await box.serve();
  await box.api("/pause", {});
  const id = await box.add("true", { retries: 0 });
  await box.api("/loop", { verify: "false" });
  await box.api("/resume", {});
  expect((await box.ended(id)).reason).toBe("verify");
  await until(async () => (await box.api("/status")).lastLoop?.stopped);
  await box.cli(["retry", id]);
  expect((await box.ended(id)).reason).toBe("verify");
});

test("a loop that repeats a prompt halts while a pass waits for approval", async () => {
  const { box } = project("");
  await box.serve();
  await box.api("/loop", { agent: "author", prompt: "Go.", land: "merge", approve: true, maxIterations: 5 });
  await until(async () => (await box.api("/status")).lastLoop?.stopped);
  expect(await box.api("/status")).toMatchObject({ lastLoop: { stopped: "waiting" }, approvals: { length: 1 } });
});

test("a plan in three phases goes through verify, review and approval, with the daemon killed at each", async () => {
  const phases = [["a", "b", "c"], ["d", "e"], ["f"]];
  const plan = phases
    .map((items, at) => `## Phase ${at + 1}\n\n${items.map((item) => `- [ ] ${item}\n`).join("")}`)
    .join("\n");
  const { box } = project(`${waitFor("reviewed")}; ${says("VERDICT: PASS")}`, { "PLAN.md": plan });
  box.program("author", `read item; echo $item >>$OUT/authored; ls *.txt | xargs >$item.txt; ${says("Written.")}`);
  let daemon = await box.serve();
  const restart = async () => {
    await daemon.crash();
    daemon = await box.serve();
  };
  const gates = { verify: waitFor("verified"), review: "critic", approve: true };
  await box.api("/loop", { agent: "author", plan: "PLAN.md", concurrency: 3, land: "merge", ...gates });
  for (const [role, signal] of [
    ["verify", "verified"],
    ["review", "reviewed"],
  ]) {
    await until(
      async () => (await box.api("/status")).workers.filter((run) => run.role === role && run.pid).length === 3,
    );
    await restart();
    box.signal(signal);
  }
  for (const items of phases) {
    const { approvals } = await until(
      async () => (await box.api("/status")).lastLoop.stopped === "waiting" && box.api("/status"),
    );
    expect(approvals).toHaveLength(items.length);
    await restart();
    for (const id of approvals) await box.api(`/tasks/${id}/approve`, {});
    await restart();
    for (const id of approvals) expect((await box.ended(id)).landed).toBe(true);
    await box.api("/resume", {});
  }
  await until(async () => (await box.api("/status")).lastLoop.stopped === "done");
  expect([box.recorded("authored").sort(), box.recorded("reviews").length]).toEqual([phases.flat(), 6]);
  expect(box.git("show", "main:f.txt")).toContain("a.txt b.txt c.txt d.txt e.txt");
  expect(box.read("PLAN.md")).toBe(plan.replaceAll("[ ]", "[x]"));
  expect(box.git("status", "--porcelain")).toBe("");
}, 180_000);
