// Usage: npm run bench -- [PART…] [--rounds 3]. It needs Linux.
// The part `night` also takes --seeds 1,2 --concurrency 1,4 --runners unwedge,bash --at-once 1,
// and --keep DIR for each night's files. `busy` takes those too, and --variants plain,red in place of --concurrency.

import { cpus, totalmem } from "node:os";
import { parseArgs } from "node:util";
import { dashboard } from "./dashboard.mjs";
import { faults } from "./faults.mjs";
import { fleet, spreadPlan } from "./fleet.mjs";
import { growth, soak } from "./growth.mjs";
import { flood, latency } from "./latency.mjs";
import { busy } from "./night/busy.mjs";
import { night } from "./night/index.mjs";
import { overhead } from "./overhead.mjs";
import { peers } from "./peers.mjs";
import { review } from "./review.mjs";
import { service } from "./service.mjs";
import { available } from "./supervisors.mjs";

const PARTS = {
  night,
  busy,
  service,
  peers,
  latency,
  flood,
  growth,
  soak,
  faults,
  dashboard,
  overhead,
  fleet,
  spread: spreadPlan,
  review,
};

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    rounds: { type: "string", default: "3" },
    seeds: { type: "string", default: "101,102,103" },
    concurrency: { type: "string", default: "1,4" },
    runners: { type: "string" },
    variants: { type: "string" },
    "at-once": { type: "string" },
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
  variants: values.variants?.split(","),
  atOnce: values["at-once"] && Number(values["at-once"]),
  keep: values.keep,
};
for (const name of positionals.length > 0 ? positionals : Object.keys(PARTS).filter((name) => name !== "flood"))
  await PARTS[name](options);
process.exit(0);
