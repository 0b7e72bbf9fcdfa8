// The first release is built from this repository's history, and leaves its live workers to today's build.

import { existsSync, mkdirSync, mkdtempSync, renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { beforeAll, expect, test } from "vitest";
import { claude, emit, ROOT, sandbox, until, waitFor } from "../support/index.js";

const RELEASE = "f87e13a";
const BUILT = join(ROOT, ".tools", `release-${RELEASE}`);

beforeAll(async () => {
  if (existsSync(BUILT)) return;
  mkdirSync(join(ROOT, ".tools"), { recursive: true });
  const dir = mkdtempSync(`${BUILT}-`);
  const paths = ["package.json", "tsconfig.json", "src", "scripts", "docs"];
  await execa("git", ["archive", "--output", join(dir, "source.tar"), RELEASE, ...paths], { cwd: ROOT });
  await execa("tar", ["-xf", "source.tar"], { cwd: dir });
  symlinkSync("../../node_modules", join(dir, "node_modules"));
  await execa(process.execPath, ["scripts/build.mjs"], { cwd: dir });
  renameSync(dir, BUILT);
});

/** Starts the release's daemon. The function that it gives kills that, and starts today's. */
async function serveRelease(box) {
  const daemon = box.exec(process.execPath, [join(BUILT, "dist/unwedge.js"), "serve", "--port", "0"]);
  await until(() => box.address?.pid === daemon.pid, "the release's daemon to listen");
  return async () => {
    daemon.kill("SIGKILL");
    await daemon;
    await box.serve();
  };
}

test("an agent in the middle of a call is adopted, and its work is checked and landed", async () => {
  const box = sandbox({ git: true });
  const before = emit(claude.init(), claude.text("Looking."), claude.call("1", "make"));
  const after = emit(claude.answer("1", "made"), claude.result("All done."));
  box.program("claude", `echo start >> $OUT/starts; echo work > a.txt; ${before}; ${waitFor("go")}; ${after}`);
  const upgrade = await serveRelease(box);
  const id = await box.add({ agent: "claude", prompt: "Work.", verify: "test -e a.txt", land: "merge" });
  const queued = await box.add("echo queued");
  const { pid } = await box.worker(id, ({ activity }) => activity === "tool");

  await upgrade();
  expect(await box.worker(id, ({ activity }) => activity === "tool")).toMatchObject({ pid, tool: "Bash: make" });
  box.signal("go");
  expect(await box.ended(id)).toMatchObject({
    ...{ status: "succeeded", landed: true, summary: "All done.", usage: { costUsd: 0.25 } },
    runs: [{ pid, outcome: "succeeded" }],
  });
  expect([box.git("show", "main:a.txt"), box.recorded("starts")]).toEqual(["work", ["start"]]);
  expect((await box.cli(["logs", id])).stdout).toMatch(/Looking\..*make.*made/s);
  expect((await box.ended(queued)).status).toBe("succeeded");
});

test("a check of uncommitted work in a worktree is adopted, and all of that work lands", async () => {
  const box = sandbox({ git: true, files: { "kept.txt": "old\n", "gone.txt": "old\n" } });
  const upgrade = await serveRelease(box);
  const work = "echo start >> $OUT/starts; echo new > kept.txt; echo new > added.txt; rm gone.txt";
  const verify = `git status --porcelain >> $OUT/uncommitted; ${waitFor("go")}; test -e added.txt`;
  const id = await box.add(work, { verify, land: "merge" });
  const { pid } = await box.worker(id, (run) => run.role === "verify" && run.pid);
  await until(() => box.recorded("uncommitted").length === 3);

  await upgrade();
  await box.worker(id, (run) => run.pid === pid);
  box.signal("go");
  const task = await box.ended(id);
  expect(task).toMatchObject({ status: "succeeded", landed: true, runs: [{ outcome: "succeeded" }] });
  expect(task.steps[0]).toMatchObject({ pid, outcome: "succeeded" });
  expect(box.git("diff", "--name-status", "main~", "main")).toBe("A\tadded.txt\nD\tgone.txt\nM\tkept.txt");
  expect([box.read("kept.txt"), box.recorded("starts")]).toEqual(["new\n", ["start"]]);
  const announced = (await box.events("event=run-ended")).map(({ runId }) => runId);
  expect(announced.sort()).toEqual([...task.runs, ...task.steps].map((run) => run.id).sort());
});

test("a command that the earlier release's daemon cannot serve says to restart it", async () => {
  const box = sandbox();
  const upgrade = await serveRelease(box);
  const id = await box.add("true");
  expect((await box.cli(["diff", id])).stderr).toContain(`earlier release. End it with \`kill ${box.address.pid}\``);
  await upgrade();
  expect((await box.cli(["diff", "no-such-task"])).stderr).not.toContain("earlier release");
});
