import { setTimeout } from "node:timers/promises";
import { figure, median, percentile, printTable, spread, timings } from "./measure.mjs";
import { withSupervisor } from "./supervisors.mjs";
import { sleepers, started } from "./workloads.mjs";

const MEASURES = {
  p50: "Status, warm client, p50 (ms)",
  p99: "Status, warm client, p99 (ms)",
  command: "Status, whole process (ms)",
};

/** Compares how fast each supervisor tells the status of 200 workers. `supervisors` begins with unwedge and pm2. */
export async function peers({ supervisors, rounds }) {
  const results = new Map(supervisors.map((make) => [make, []]));
  for (let round = 0; round < rounds; round++) {
    for (const [make, all] of results) all.push(await statusTimes(make, 200));
  }
  const rows = Object.entries(MEASURES).map(([key, name]) => {
    const columns = [...results.values()].map((all) => all.flatMap((result) => result[key] ?? []));
    return [
      name,
      ...columns.map((values) => spread(values)),
      `${figure(median(columns[0]) / median(columns[1]))}×`,
      key === "p50" ? "≤ 0.5×" : "≤ 0.75×",
    ];
  });
  printTable(
    "Beside the peers, at 200 workers",
    ["", ...supervisors.map(({ name }) => name), "Ratio to pm2", "Target"],
    rows,
  );
}

/** Times status with `count` sleeping workers: through a client that stays connected, and as a whole command. */
export function statusTimes(make, count) {
  return withSupervisor(make, async ({ box, launch, client, status }) => {
    await launch(sleepers(count));
    await started(box, count);
    await setTimeout(2000);
    const warm = await client?.();
    const times = warm ? await timings(300, warm.list, 30) : [];
    await warm?.close();
    const command = median(await timings(7, status, 1));
    return { p50: median(times), p99: percentile(times, 99), command };
  });
}
