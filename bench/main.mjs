// Usage: npm run bench -- [PART…] [--rounds 3]. It needs Linux.
// The part `night` also takes --seeds 1,2 --concurrency 1,4 --runners unwedge,bash --at-once 1,
// and --keep DIR for each night's files.

import { cpus, totalmem } from "node:os";
import { parseArgs } from "node:util";
import { dashboard } from "./dashboard.mjs";
import { faults } from "./faults.mjs";
import { growth, soak } from "./growth.mjs";
import { flood, latency } from "./latency.mjs";
import { night } from "./night/index.mjs";
import { overhead } from "./overhead.mjs";
import { peers } from "./peers.mjs";
import { available } from "./supervisors.mjs";

const PARTS = {
  night,
  peers,
  latency,
  flood,
  growth,
  soak,
  faults,
  dashboard,
  overhead,
  fleet: () => import("./fleet.mjs"),
};

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    rounds: { type: "string", default: "3" },
    seeds: { type: "string", default: "101,102,103" },
    concurrency: { type: "string", default: "1,4" },
    runners: { type: "string" },
    // A night mostly waits, so several can share the machine.
    "at-once": { type: "string", default: "6" },
    keep: { type: "string" },
  },
});
const unknown = positionals.find((name) => !(name in PARTS));
if (unknown) throw new Error(`No part is called ${unknown}. Expected: ${Object.keys(PARTS).join(", ")}`);

console.log(`${cpus().length} × ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}`);
const options = {
  supervisors: await available(),
  rounds: Number(values.rounds),
  seeds: values.seeds.split(","),
  concurrencies: values.concurrency.split(",").map(Number),
  runners: values.runners?.split(","),
  atOnce: Number(values["at-once"]),
  keep: values.keep,
};
for (const name of positionals.length > 0 ? positionals : Object.keys(PARTS).filter((name) => name !== "flood"))
  await PARTS[name](options);
process.exit(0);
