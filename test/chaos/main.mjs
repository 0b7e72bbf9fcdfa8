// Kills the daemon at random moments, then audits what it did. Two thirds of the kills fall on a queue under a mixed load,
// and the rest on a plan that is being landed. `--only` gives them all to one.
// Usage: npm run chaos -- --kills 1000 --seed 1 [--only queue|plan]

import { parseArgs } from "node:util";
import { planChaos } from "./plan.mjs";
import { queueChaos } from "./queue.mjs";

const { values } = parseArgs({
  options: {
    kills: { type: "string", default: "25" },
    seed: { type: "string", default: "1" },
    only: { type: "string" },
  },
});
const [kills, seed] = [Number(values.kills), Number(values.seed)];
if (!Number.isInteger(kills) || !Number.isInteger(seed)) throw new Error("--kills and --seed take whole numbers");
if (![undefined, "queue", "plan"].includes(values.only)) throw new Error("--only takes queue or plan");
const onPlan = { plan: kills, queue: 0 }[values.only] ?? Math.floor(kills / 3);

for (const [scenario, share] of [
  [queueChaos, kills - onPlan],
  [planChaos, onPlan],
]) {
  if (share === 0) continue;
  const { heading, faults } = await scenario(share, seed);
  console.log(heading);
  for (const [name, cases] of Object.entries(faults))
    console.log(`${String(cases.length).padStart(6)}  ${name}  ${cases.slice(0, 3).join("; ")}`);
  if (Object.values(faults).flat().length > 0) process.exitCode = 1;
}
