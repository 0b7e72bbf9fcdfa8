// A night with no fault, in which eight agents share a slow setup and a slow check.

import pLimit from "p-limit";
import { figure, printTable, spread } from "../measure.mjs";
import { callMs, planBusyNight } from "./plan.mjs";
import { install, runNight } from "./run.mjs";
import { RUNNERS } from "./runners.mjs";

const [CONCURRENCY, SETUP_MS, CHECK_MS] = [8, 2000, 3000];

/** Each is a row of unwedge alone, but for `plain`, which every runner gets. */
const VARIANTS = {
  plain: { target: 1.15 },
  "one-check": { flags: "--check-concurrency 1", target: 1.25 },
  red: { red: 3, target: 1.3 },
  long: { count: 320 },
};

export async function busy({
  seeds,
  runners = Object.keys(RUNNERS),
  variants = Object.keys(VARIANTS),
  atOnce = 1,
  keep,
}) {
  await install(runners);
  const limit = pLimit(atOnce);
  async function row(name, variant) {
    const { target, count } = VARIANTS[variant];
    const night = async (seed) => {
      const planned = nightOf(seed, variant);
      const inOrderRatio = inOrderMs(planned.items) / planned.ideal;
      return { ...(await limit(() => runNight(name, planned, keep))), inOrderRatio };
    };
    const nights = await Promise.all((count ? seeds.slice(0, 1) : seeds).map(night));
    const total = (key) => nights.reduce((sum, one) => sum + one[key], 0);
    return [
      variant === "plain" ? name : `${name}, ${variant}`,
      `${total("landed")} of ${total("doable")}`,
      figure(total("checks") / total("doable")),
      figure(total("setups") / nights.length),
      spread(
        nights.map(({ landedRatio }) => landedRatio),
        (ratio) => ratio.toFixed(2),
      ),
      spread(
        nights.map(({ landedRatio, inOrderRatio }) => landedRatio / inOrderRatio),
        (ratio) => ratio.toFixed(2),
      ),
      name === "unwedge" && target ? `≤ ${target}` : "",
    ];
  }
  const rows = variants.flatMap((variant) =>
    (variant === "plain" ? runners : ["unwedge"]).map((name) => row(name, variant)),
  );
  printTable(
    `The busy night, over seeds ${seeds.join(", ")}`,
    ["", "Landed", "Checks an item", "Setups a night", "Last landing ÷ ideal", "÷ in order", "Target"],
    await Promise.all(rows),
  );
}

/** The ideal is one setup, the agents' time over the slots, and one check. */
function nightOf(seed, variant) {
  const { count = 32, red = 0, flags } = VARIANTS[variant];
  const items = planBusyNight(seed, count, red);
  const ideal = SETUP_MS + items.reduce((sum, item) => sum + callMs(item), 0) / CONCURRENCY + CHECK_MS;
  return {
    label: `${variant}-${seed}`,
    items,
    concurrency: CONCURRENCY,
    checkMs: CHECK_MS,
    setupMs: SETUP_MS,
    ideal,
    flags,
  };
}

/** The night of a runner that has no overhead at all and, like any real one, cannot tell how long an item will take. */
function inOrderMs(items) {
  const freeAt = Array(CONCURRENCY).fill(SETUP_MS);
  for (const item of items) freeAt[freeAt.indexOf(Math.min(...freeAt))] += callMs(item);
  return Math.max(...freeAt) + CHECK_MS;
}
