// macOS, simulated from its sources: `ps` hides environments, a folder's watch misses writes, and `top` gives memory.

import { appendFileSync, mkdirSync, writeFileSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { MARKER } from "../../src/os/processes.ts";
import { psTable } from "../../src/os/ps-table.ts";
import { countLeftBehind, liveRuns, RunFiles } from "../../src/os/run-files.ts";
import { Tails } from "../../src/process/tails.ts";
import { alive, sandbox, until, waitFor } from "../support/index.js";

vi.mock("node:fs", async (original) => {
  const fs = await original();
  const watch = (path, listener) =>
    fs.watch(path, (event) => (event === "rename" || !fs.statSync(path).isDirectory()) && listener(event));
  return { ...fs, watch };
});

/** A run's folder, on a system whose `ps` shows no marker. */
function mac() {
  const box = sandbox();
  box.program("ps", `rows=$(/bin/ps "$@") || exit; printf '%s\\n' "$rows" | sed 's/${MARKER}=[^ ]*//'`);
  vi.stubEnv("PATH", box.env.PATH);
  onTestFinished(() => vi.unstubAllEnvs());
  const files = new RunFiles(box.state, `run-${process.pid}`);
  mkdirSync(files.dir, { recursive: true });
  for (const name of ["stdout", "stderr"]) writeFileSync(files.path(name), "");
  const start = (script) =>
    box.exec("sh", ["-c", script, files.dir], {
      detached: true,
      stdout: "ignore",
      stderr: "ignore",
      env: { [MARKER]: files.runId },
    });
  return { box, files, start };
}

test("a write to an open file is noticed without waiting for the sweep", async () => {
  const { files } = mac();
  vi.useFakeTimers({ toFake: ["setInterval"] });
  onTestFinished(() => vi.useRealTimers());
  const sizes = [];
  const run = { poll: () => sizes.push(files.size("stdout")) && "quiet", inspect() {} };
  const tails = new Tails(() => {});
  tails.add(run, files);
  onTestFinished(() => tails.remove(run));
  await until(() => sizes.length === 6, "the polling to give way to watches");
  appendFileSync(files.path("stdout"), "hi");
  await until(() => sizes.includes(2));
});

test("a live run is found by its pids, and a stranger at those pids is not", async () => {
  const { box, files, start } = mac();
  const wrapper = start('echo $$ >"$0/claim"; sleep 600 & echo $$ 1 $! >"$0/pids"; wait');
  const [, , pid] = await until(() => files.numbers("pids"));
  expect(await liveRuns(box.state, psTable)).toEqual([{ id: files.runId, pid }]);
  wrapper.kill("SIGKILL");
  await wrapper;
  expect(await liveRuns(box.state, psTable)).toEqual([{ id: files.runId, pid }]);
  expect(await countLeftBehind(box.state, files.runId, psTable)).toBe(1);
  writeFileSync(files.path("claim"), `${box.exec("sleep", ["600"]).pid}\n`);
  expect(await liveRuns(box.state, psTable)).toEqual([]);
});

const inNewSession = (script, stdout) =>
  `node -e 'const out = ${stdout}; require("child_process").spawn("sh", ["-c", process.argv[1]], { detached: true, stdio: ["ignore", out, out] }).unref()' '${script}'`;

test("an orphan in a new session is found by the output that it holds", async () => {
  const { box, files, start } = mac();
  await start(`${inNewSession("echo $$ >$OUT/pid; exec sleep 600", "1")} >>"$0/stdout"`);
  const pid = await until(() => box.recorded("pid")[0]);
  await files.newTree(psTable).end("SIGTERM", AbortSignal.timeout(30_000));
  expect(alive(pid)).toBe(false);
});

test("an orphan that holds nothing is found by its group, once that has been seen", async () => {
  const { box, files, start } = mac();
  const leader = start(`${waitFor("fork")}; sleep 600 & echo $! >$OUT/pid`);
  const tree = files.newTree(psTable);
  tree.include({ pid: leader.pid, start: `${(await psTable.one(leader.pid)).start}@${await psTable.boot()}` });
  await tree.members();
  box.signal("fork");
  await leader;
  await tree.end("SIGTERM", AbortSignal.timeout(30_000));
  expect(alive(box.recorded("pid")[0])).toBe(false);
});

test("memory is the sum of the footprints that `top` gives", async () => {
  const { box } = mac();
  box.program("top", `printf 'PhysMem: 15G used\\n\\nPID    MEM\\n71     45M+\\n72*    2048K\\n73     9G\\n'`);
  expect(await psTable.memoryOf([{ pid: 71 }, { pid: 72 }])).toBe(47 * 2 ** 20);
});
