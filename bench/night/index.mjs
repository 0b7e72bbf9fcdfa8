// Gives each runner the same scripted nights, and compares what is there in the morning.

import pLimit from "p-limit";
import { printTable, spread } from "../measure.mjs";
import { CHECK, idealMs, planNight } from "./plan.mjs";
import { install, runNight } from "./run.mjs";
import { RUNNERS } from "./runners.mjs";

export async function night({ seeds, runners = Object.keys(RUNNERS), concurrencies, atOnce = 6, keep }) {
  await install(runners);
  // A night mostly waits, so several can share the machine.
  const limit = pLimit(atOnce);
  const row = async (name, concurrency) =>
    rowOf(name, await Promise.all(seeds.map((seed) => limit(() => runNight(name, nightOf(seed, concurrency), keep)))));
  const tables = concurrencies.map((concurrency) => Promise.all(runners.map((name) => row(name, concurrency))));
  for (const [index, rows] of (await Promise.all(tables)).entries()) {
    printTable(
      `The night, at concurrency ${concurrencies[index]}, over seeds ${seeds.join(", ")}`,
      ["", "Landed", "Green mains", "Falsely done", "Healthy killed", "Processes left", "Agent calls", "Time ÷ ideal"],
      rows,
    );
  }
}

function nightOf(seed, concurrency) {
  const items = planNight(seed);
  return { label: `${concurrency}-${seed}`, items, concurrency, checkMs: CHECK, ideal: idealMs(items, concurrency) };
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
