import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { claude, emit, sandbox, waitFor } from "../support/index.js";

const run = (box, flags, script) => box.json(["run", ...flags, "--", "sh", "-c", script]);

test("a kill in place saves uncommitted work to a ref, and disturbs neither files nor index", async () => {
  const box = sandbox({ git: true, files: { tracked: "old\n" } });
  box.write("staged", "mine\n");
  box.git("add", "staged");
  const task = await run(box, ["--no-progress", "300ms"], "echo new >tracked; echo u >untracked; echo a; sleep 600");
  expect(["tracked", "untracked", "staged"].map((file) => box.git("show", `${task.savedRefs[0]}:${file}`))).toEqual([
    "new",
    "u",
    "mine",
  ]);
  expect(box.git("status", "--porcelain")).toBe("A  staged\n M tracked\n?? untracked");
  expect((await box.cli(["explain", task.id])).stdout).toContain(task.savedRefs[0]);
});

test("a stranded index.lock is cleared in our worktree, and never in the user's checkout", async () => {
  const box = sandbox({ git: true });
  const script = `[ $UNWEDGE_ATTEMPT = 2 ] && { echo a >a; exec git add a; }; touch $(git rev-parse --git-path index.lock); echo a; sleep 600`;
  const flags = ["--no-progress", "300ms", "--retries", "1", "--backoff", "0s"];
  expect((await run(box, [...flags, "--workspace", "worktree"], script)).status).toBe("succeeded");
  expect((await run(box, flags, script)).status).toBe("failed");
  expect(existsSync(join(box.dir, ".git/index.lock"))).toBe(true);
});

test("an uncommitted change in another file stops no landing, and is kept", async () => {
  const box = sandbox({ git: true, files: { mine: "a\n" } });
  box.write("mine", "edited\n");
  expect((await run(box, ["--land", "merge"], "echo w >work")).landed).toBe(true);
  expect([box.read("mine"), box.read("work"), box.git("branch", "--format=%(refname:short)")]).toEqual([
    "edited\n",
    "w\n",
    "main",
  ]);
});

test("work is verified again on top of a target that has moved during its check", async () => {
  const box = sandbox({ git: true });
  await box.serve();
  const id = await box.add("touch new", { land: "merge", verify: `${waitFor("go")}; ! ls new clashes` });
  await box.worker(id, (run) => run.role === "verify");
  box.write("clashes", "");
  box.git("add", "clashes");
  box.git("commit", "-qm", "Meanwhile");
  box.signal("go");
  expect(await box.ended(id)).toMatchObject({
    reason: "verify",
    landed: false,
    steps: [{ exitCode: 0 }, { exitCode: 1 }, { exitCode: 1 }],
  });
  expect(existsSync(join(box.dir, "new"))).toBe(false);
});

test("parallel agents get worktrees, and `clean` removes only what has landed or is saved", async () => {
  const box = sandbox({ git: true });
  await box.serve(["--concurrency", "3"]);
  const add = (prompt, script) => box.add(script, { agent: "claude", prompt });
  const done = await box.ended(await add("Fix; `rm` ../it", `echo a >a; ${emit(claude.result())}`));
  const failed = await box.ended(await add("fails", "echo b >b; exit 1"));
  const live = await box.worker(await add("lives", "sleep 600"));
  expect(done.branch).toMatch(/^unwedge\/fix-rm-it-\w{8}$/);
  expect(box.git("status", "--porcelain")).toBe("");

  const { worktrees } = await box.json(["clean"]);
  const of = (task) => worktrees.find(({ branch }) => branch === task.branch);
  expect(of(done)).toMatchObject({ removed: true, branchKept: true });
  expect([box.git("show", `${done.branch}:a`), box.git("show", `${of(failed).savedRef}:b`)]).toEqual(["a", "b"]);
  expect(of(await box.api(`/tasks/${live.taskId}`)).removed).toBe(false);
});

test("a worktree with no repository is a clear halt", async () => {
  const { stdout, exitCode } = await sandbox().cli(["loop", "--workspace", "worktree", "--", "true"]);
  expect([exitCode, stdout]).toEqual([1, expect.stringMatching(/1 iteration.*needs a git repository/s)]);
});

test("a worker that is busy but changes nothing is flagged, and not killed", async () => {
  const box = sandbox({ git: true });
  await box.serve(["--workflow", "1s"]);
  const id = await box.add("while :; do echo busy; [ -e $OUT/edit ] && echo >>work; sleep 0.05; done");
  await box.worker(id, (worker) => worker.attention === "workflow");
  box.signal("edit");
  expect((await box.worker(id, (worker) => worker.attention === null)).state).toBe("progressing");
});

test.each([
  ["untracked", ""],
  ["committed as a link", "; cd ..; git add app; git commit -qm link"],
])("a repository within a worktree, %s, is never removed", async (_, then) => {
  const box = sandbox({ git: true });
  const commit = "git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m a";
  await run(
    box,
    ["--land", "merge"],
    `mkdir app; cd app; echo $PWD >$OUT/app; git init -q; ${commit}; echo w >work${then}`,
  );
  expect((await box.json(["clean"])).worktrees).toMatchObject([{ removed: false }]);
  expect(existsSync(join(box.recorded("app")[0], "work"))).toBe(true);
});
