// Kills the daemon at random moments, then audits what it did. The kills are shared between the scenarios, unless `--only`
// gives them all to one.
// Usage: npm run chaos -- --kills 1000 --seed 1 [--only queue|plan|steering]

import { parseArgs } from "node:util";
import { planChaos } from "./plan.mjs";
import { queueChaos } from "./queue.mjs";
import { steeringChaos } from "./steering.mjs";

const SCENARIOS = { queue: queueChaos, plan: planChaos, steering: steeringChaos };

const { values } = parseArgs({
  options: {
    kills: { type: "string", default: "25" },
    seed: { type: "string", default: "1" },
    only: { type: "string" },
  },
});
const [kills, seed] = [Number(values.kills), Number(values.seed)];
if (!Number.isInteger(kills) || !Number.isInteger(seed)) throw new Error("--kills and --seed take whole numbers");
if (values.only && !Object.hasOwn(SCENARIOS, values.only)) throw new Error("--only takes queue, plan or steering");
const quarter = Math.floor(kills / 4);
const shares = values.only
  ? { [values.only]: kills }
  : { queue: kills - 2 * quarter, plan: quarter, steering: quarter };

for (const [scenario, share] of Object.entries(shares)) {
  if (share === 0) continue;
  const { heading, faults } = await SCENARIOS[scenario](share, seed);
  console.log(heading);
  for (const [name, cases] of Object.entries(faults))
    console.log(`${String(cases.length).padStart(6)}  ${name}  ${cases.slice(0, 3).join("; ")}`);
  if (Object.values(faults).flat().length > 0) process.exitCode = 1;
}
