// Usage: npm run bench -- [peers] [latency] [growth] [soak] [faults] [fleet] [dashboard] [overhead] [--rounds 3]. It needs Linux.

import { cpus, totalmem } from "node:os";
import { parseArgs } from "node:util";
import { dashboard } from "./dashboard.mjs";
import { faults } from "./faults.mjs";
import { growth, soak } from "./growth.mjs";
import { latency } from "./latency.mjs";
import { overhead } from "./overhead.mjs";
import { peers } from "./peers.mjs";
import { available } from "./supervisors.mjs";

const PARTS = { peers, latency, growth, soak, faults, dashboard, overhead, fleet: () => import("./fleet.mjs") };

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { rounds: { type: "string", default: "3" } },
});
const unknown = positionals.find((name) => !(name in PARTS));
if (unknown) throw new Error(`No part is called ${unknown}. Expected: ${Object.keys(PARTS).join(", ")}`);

console.log(`${cpus().length} × ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}`);
const supervisors = await available();
for (const name of positionals.length > 0 ? positionals : Object.keys(PARTS))
  await PARTS[name]({ supervisors, rounds: Number(values.rounds) });
process.exit(0);
