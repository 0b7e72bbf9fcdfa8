// Gives each runner the same scripted nights, and compares what is there in the morning.

import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import pLimit from "p-limit";
import { ISOLATED } from "../../test/support/namespace.js";
import { ROOT, Sandbox, until } from "../../test/support/sandbox.js";
import { printTable, spread } from "../measure.mjs";
import { CHECK, idealMs, planNight } from "./plan.mjs";
import { installPeers, RUNNERS } from "./runners.mjs";
import { score } from "./score.mjs";

/** A runner that has not ended by this many times the ideal is stopped. */
const MORNING = 6;
/** How long a runner's own processes may take to exit once its command has. */
const SETTLING_MS = 20_000;

const CHECK_SCRIPT = `sleep ${CHECK / 1000}
! grep -rqs -e BUG -e '^<<<<<<<' parts registry.txt && [ -z "$(grep -rLs '^done' parts)" ]
`;

export async function night({ seeds, runners = Object.keys(RUNNERS), concurrencies, atOnce, keep }) {
  if (runners.some((name) => name.startsWith("ralph"))) await installPeers();
  const limit = pLimit(atOnce);
  const row = async (name, concurrency) =>
    rowOf(name, await Promise.all(seeds.map((seed) => limit(() => runNight(name, seed, concurrency, keep)))));
  const tables = concurrencies.map((concurrency) => Promise.all(runners.map((name) => row(name, concurrency))));
  for (const [index, rows] of (await Promise.all(tables)).entries()) {
    printTable(
      `The night, at concurrency ${concurrencies[index]}, over seeds ${seeds.join(", ")}`,
      ["", "Landed", "Green mains", "Falsely done", "Healthy killed", "Processes left", "Agent calls", "Time ÷ ideal"],
      rows,
    );
  }
}

async function runNight(name, seed, concurrency, keep) {
  const items = planNight(seed);
  const box = new Sandbox({ git: true, files: { "check.sh": CHECK_SCRIPT, "registry.txt": "The parts:\n" } });
  try {
    box.env.TMPDIR = box.base;
    writeFileSync(join(box.out, "items.json"), JSON.stringify(items));
    writeFileSync(join(box.base, "bin/claude"), `#!/bin/sh\nexec node ${ROOT}bench/night/agent.mjs "$@"\n`, {
      mode: 0o755,
    });
    const command = RUNNERS[name].prepare(box, items, concurrency);
    box.git("add", "-A");
    box.git("commit", "-q", "-m", "Plan the night");

    const ideal = idealMs(items, concurrency);
    const began = performance.now();
    const logged = `exec >"$OUT/runner.log" 2>&1; ${command}`;
    await box.exec("unshare", [...ISOLATED, "timeout", "-k", "1", `${(MORNING * ideal) / 1000}`, "sh", "-c", logged]);
    const ratio = (performance.now() - began) / ideal;
    await until(() => box.processes().length === 0, "no process", SETTLING_MS).catch(() => {});
    const result = { ...(await score(box, items, RUNNERS[name].done(box))), left: box.processes().length, ratio };
    console.error(JSON.stringify({ name, seed, concurrency, ideal, ...result }));
    if (keep) cpSync(box.base, join(keep, `${name}-${concurrency}-${seed}`), { recursive: true });
    return result;
  } finally {
    await box.dispose();
  }
}

/** Counts are totals over the nights. */
function rowOf(name, nights) {
  const total = (key) => nights.reduce((sum, night) => sum + Number(night[key]), 0);
  return [
    name,
    `${total("landed")} of ${total("doable")}`,
    `${total("green")} of ${nights.length}`,
    ...["falselyDone", "healthyKilled", "left", "calls"].map(total),
    spread(
      nights.map(({ ratio }) => ratio),
      (ratio) => ratio.toFixed(2),
    ),
  ];
}
