// These reach the npm registry, and install what is committed.

import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { ROOT, sandbox } from "../support/index.js";

const npm = (args, cwd) => execa("npm", [...args, "--no-audit", "--no-fund", "--prefer-offline"], { cwd });

async function clone(box) {
  const dir = join(box.base, "clone");
  await execa("git", ["clone", "--quiet", ROOT, dir]);
  return dir;
}

async function worksAfterInstalling(box, what) {
  const prefix = join(box.base, "prefix");
  await npm(["install", "--global", "--prefix", prefix, ...what], box.base);
  const unwedge = (...args) => box.exec(join(prefix, "bin/unwedge"), args);
  expect(await unwedge("run", "--", "echo", "hi")).toMatchObject({ exitCode: 0, stdout: "hi" });
  expect((await unwedge("tui")).stdout).toMatch(/iteration 1 · phase idle/);
  expect((await box.fetch("/")).status).toBe(200);
}

test("in a fresh clone `npm start` runs any command, and the packed tarball installs", {
  timeout: 300_000,
}, async () => {
  const box = sandbox();
  const dir = await clone(box);
  expect((await execa("npm", ["start", "--silent", "--", "--version"], { cwd: dir })).stdout).toMatch(
    /^\d+\.\d+\.\d+$/,
  );
  const { stdout } = await npm(["pack", "--silent"], dir);
  await worksAfterInstalling(box, [join(dir, stdout)]);
});

test("it installs from a git URL", { timeout: 300_000 }, async () => {
  const box = sandbox();
  await worksAfterInstalling(box, ["--install-links", `git+file://${await clone(box)}`]);
});
