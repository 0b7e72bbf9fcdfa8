// What unwedge itself costs a task: a plan whose agent and check take no time.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { build, commandOf, SECOND } from "../test/support/releases.js";
import { Sandbox } from "../test/support/sandbox.js";
import { cpuMs, figure, median, printTable, spread } from "./measure.mjs";

const ITEMS = 24;
const WARM_UP = 4;
const RESULT = JSON.stringify({ type: "result", subtype: "success", is_error: false, result: "Done." });

const MODES = [
  { name: "Workspaces, merged", concurrency: 1, flags: ["--land", "merge"] },
  { name: "Workspaces, merged", concurrency: 4, flags: ["--land", "merge"] },
  { name: "In place", concurrency: 1, flags: ["--workspace", "inplace"] },
];

export async function overhead({ rounds }) {
  await build(SECOND);
  const rows = [];
  for (const files of [10_000, 100]) {
    for (const mode of MODES) {
      const [ours, before] = [[], []];
      while (ours.length < rounds) {
        ours.push(await runPlan({ ...mode, files }));
        before.push(await runPlan({ ...mode, files, bin: commandOf(SECOND) }));
      }
      const [wall, cpu, gits] = ["wallMs", "cpuMs", "gits"].map((key) => ours.map((result) => result[key]));
      const wallBefore = before.map(({ wallMs }) => wallMs);
      const ratio = `${figure(median(wall) / median(wallBefore))}×`;
      rows.push([
        files,
        mode.name,
        mode.concurrency,
        spread(wall),
        spread(wallBefore),
        ratio,
        spread(cpu),
        spread(gits),
      ]);
      console.error(rows.at(-1).join(" "));
    }
  }
  printTable(
    `Overhead for each task, in a plan of ${ITEMS}`,
    ["Files", "Workspace", "Concurrency", "Wall (ms)", `${SECOND} (ms)`, "Ratio", "CPU (ms)", "git processes"],
    rows,
  );
}

/** Ten files to a folder, three folders deep. */
function pathOf(n) {
  return `packages/p${Math.floor(n / 500)}/src/module${Math.floor(n / 10) % 50}/file${n}.js`;
}

function planOf(first, count, files) {
  return Array.from({ length: count }, (_, n) => `- [ ] ${pathOf(((first + n) * 997) % files)}\n`).join("");
}

/** A packed repository, as a clone is, of files from 0.3 to 7 KB. */
async function repository(files, bin) {
  const source = (n) => `export const value${n} = compute(${n});\n`.repeat(10 + ((n * 37) % 170));
  const box = new Sandbox({
    git: true,
    bin,
    // With a key in the environment, each change is searched for it.
    env: { BENCH_API_KEY: "sk-bench-0123456789abcdef" },
    files: {
      ...Object.fromEntries(Array.from({ length: files }, (_, n) => [pathOf(n), source(n)])),
      "PLAN.md": planOf(0, ITEMS, files),
      "WARM-UP.md": planOf(ITEMS, WARM_UP, files),
    },
  });
  box.git("repack", "-adq", "--window=0");
  // git reads a file again and again for as long as the index is no newer than it, to the second.
  await setTimeout(1100);
  box.git("status");
  return box;
}

/** Runs one plan on a daemon that has just run a short one. Each figure is for the whole loop, divided by its items. */
export async function runPlan({ files, flags, concurrency, bin }) {
  const box = await repository(files, bin);
  try {
    writeFileSync(join(box.env.HOME, ".gitconfig"), `[trace2]\nnormalTarget = ${join(box.out, "git")}\n`);
    box.program("stand-in", `echo "// edited" >>"$UNWEDGE_TASK_TITLE"; echo '${RESULT}'`);
    const { pid } = await box.serve();
    const agent = ["--agent", "claude", "--executable", join(box.base, "bin/stand-in")];
    const settings = [...agent, "--verify", "true", "--concurrency", String(concurrency), ...flags];
    const loop = (plan) => box.cli(["loop", "--plan", plan, ...settings], { all: true });
    const readings = () => ({
      wallMs: performance.now(),
      cpuMs: cpuMs(pid),
      gits: box.recorded("git").filter((line) => / start /.test(line)).length,
    });
    await loop("WARM-UP.md");
    const before = readings();
    const { exitCode, all } = await loop("PLAN.md");
    const after = readings();
    const edited = box.git("grep", "-l", "// edited").split("\n").length - WARM_UP;
    if (exitCode !== 0 || edited !== ITEMS) throw new Error(`${edited} of ${ITEMS} items were done:\n${all}`);
    return Object.fromEntries(Object.keys(after).map((key) => [key, (after[key] - before[key]) / ITEMS]));
  } finally {
    await box.dispose();
  }
}
