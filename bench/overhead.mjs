// What unwedge itself costs a task: a plan whose agent and check take no time.

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { Sandbox, until } from "../test/support/sandbox.js";
import { printTable, spread } from "./measure.mjs";

const ITEMS = 24;
const TICKS_A_SECOND = 100;
const RESULT = JSON.stringify({ type: "result", subtype: "success", is_error: false, result: "Done." });

const MODES = [
  { name: "In place", concurrency: 1, flags: ["--workspace", "inplace"] },
  { name: "Worktrees, merged", concurrency: 1, flags: ["--land", "merge"] },
  { name: "Worktrees, merged", concurrency: 4, flags: ["--land", "merge"] },
  { name: "In place", concurrency: 4, flags: ["--workspace", "inplace"] },
];

export async function overhead({ rounds }) {
  const rows = [];
  for (const files of [100, 10_000]) {
    for (const mode of MODES) {
      const results = [];
      while (results.length < rounds) results.push(await runPlan({ ...mode, files }));
      const columns = ["wallMs", "cpuMs", "gits", "checks"].map((key) => spread(results.map((result) => result[key])));
      rows.push([files, mode.name, mode.concurrency, ...columns]);
    }
  }
  printTable(
    `Overhead for each task, in a plan of ${ITEMS}`,
    ["Files", "Workspace", "Concurrency", "Wall (ms)", "CPU (ms)", "git processes", "Checks"],
    rows,
  );
}

/** Ten files to a folder, three folders deep. */
function pathOf(n) {
  return `packages/p${Math.floor(n / 500)}/src/module${Math.floor(n / 10) % 50}/file${n}.js`;
}

/** A packed repository, as a clone is, of files from 0.3 to 7 KB. */
async function repository(files, items) {
  const source = (n) => `export const value${n} = compute(${n});\n`.repeat(10 + ((n * 37) % 170));
  const box = new Sandbox({
    git: true,
    // With a key in the environment, each change is searched for it.
    env: { BENCH_API_KEY: "sk-bench-0123456789abcdef" },
    files: {
      ...Object.fromEntries(Array.from({ length: files }, (_, n) => [pathOf(n), source(n)])),
      "PLAN.md": Array.from({ length: items }, (_, n) => `- [ ] ${pathOf((n * 997) % files)}\n`).join(""),
    },
  });
  box.git("repack", "-adq", "--window=0");
  // git reads a file again and again for as long as the index is no newer than it, to the second.
  await setTimeout(1100);
  box.git("status");
  return box;
}

/** Runs one plan on a daemon that is already up. Each figure is for the whole loop, divided by its items. */
export async function runPlan({ files, flags, concurrency, items = ITEMS }) {
  const box = await repository(files, items);
  try {
    const trace = join(box.out, "git");
    writeFileSync(join(box.env.HOME, ".gitconfig"), `[trace2]\nnormalTarget = ${trace}\n`);
    box.program("stand-in", `echo "// edited" >>"$UNWEDGE_TASK_TITLE"; echo '${RESULT}'`);
    const { pid } = await box.serve();
    const [began, cpuBefore] = [performance.now(), cpuMs(pid)];
    const { exitCode, all } = await box.cli(
      [
        ...["loop", "--plan", "PLAN.md", "--agent", "claude", "--executable", join(box.base, "bin/stand-in")],
        ...["--verify", 'echo ran >>"$OUT/checks"', "--concurrency", String(concurrency), ...flags],
      ],
      { all: true },
    );
    const wallMs = performance.now() - began;
    // This deletes the spare folders, which is part of the cost.
    await box.cli(["clean"]);
    await until(async () => (await box.exec("ps", ["--ppid", String(pid)])).failed, "the daemon's children to end");
    const cpu = cpuMs(pid) - cpuBefore;
    const gits = box.recorded("git").filter((line) => / start /.test(line)).length;
    const checks = box.recorded("checks").length;
    const edited = box.git("grep", "-l", "// edited").split("\n").length;
    if (exitCode !== 0 || edited !== items) throw new Error(`${edited} of ${items} items were done:\n${all}`);
    return { wallMs: wallMs / items, cpuMs: cpu / items, gits: gits / items, checks: checks / items };
  } finally {
    await box.dispose();
  }
}

/** User and system time of a process, and of all its descendants that have ended. */
function cpuMs(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1).split(" ");
  return (fields.slice(11, 15).reduce((sum, ticks) => sum + Number(ticks), 0) * 1000) / TICKS_A_SECOND;
}
