import { setTimeout } from "node:timers/promises";
import { until } from "../test/support/sandbox.js";
import { cpuMs, figure, fineCpuMs, median, percentile, printTable, pssMiB, spread, timings } from "./measure.mjs";
import { unwedge, withSupervisor } from "./supervisors.mjs";
import { agentLines, overhead, sleepers, started } from "./workloads.mjs";

const MEASURES = {
  p50: ["Status, warm client, p50 (ms)", "≤ 0.25×"],
  p99: ["Status, warm client, p99 (ms)", "≤ 0.5×"],
  command: ["Status, whole process (ms)", "≤ 0.4×"],
  startCpu: ["CPU to start them all (ms)", "≤ 1×"],
  burstCpu: ["The same, with the 200 requests sent at once (ms)", ""],
  intakeCpu: ["CPU to take in 200 MB from 20 workers, a line to a write (ms)", "≤ 0.75×"],
  unusualCpu: ["The same, with lines that need `JSON.parse` (ms)", ""],
  bulkCpu: ["The same as the first, written in large blocks (ms)", ""],
  settling: ["Idle CPU over the first minute, in which V8 gives memory back (% of a core)", ""],
  idle: ["Idle CPU over the next minute (% of a core)", "≤ 0.5%"],
  atRest: ["Memory at rest (MiB)", "≤ 1.5×"],
  perWorker: ["Memory for each added worker (MiB)", "≤ 0.5 MiB"],
};

export async function peers({ supervisors, rounds }) {
  const results = new Map(supervisors.map((make) => [make, []]));
  for (let round = 0; round < rounds; round++) {
    for (const [make, all] of results)
      all.push({
        ...(await underLoad(make, 200)),
        burstCpu: await burst(make),
        intakeCpu: await intake(make),
        unusualCpu: await intake(make, { lead: { v: 2 } }),
        bulkCpu: await intake(make, { writer: "cat" }),
      });
  }
  // Idle supervisors do not disturb each other, so they share the minutes.
  await Promise.all([...results].map(async ([make, all]) => all.push(await idle(make))));
  const rows = Object.entries(MEASURES).map(([key, [name, target]]) => {
    const columns = [...results.values()].map((all) => all.flatMap((result) => result[key] ?? []));
    const ratio = columns[1].length > 0 ? `${figure(median(columns[0]) / median(columns[1]))}×` : "";
    return [name, ...columns.map(spread), ratio, target];
  });
  printTable(
    "Beside the peers, at 200 workers",
    ["", ...supervisors.map(({ name }) => name), "Ratio to pm2", "Target"],
    rows,
  );
}

export function underLoad(make, count) {
  return withSupervisor(make, async ({ box, pid, launch, client, status }) => {
    await setTimeout(2000);
    const [atRest, cpuBefore] = [pssMiB(overhead(box, pid)), cpuMs(pid)];
    await launch(sleepers(count));
    await started(box, count);
    const startCpu = cpuMs(pid) - cpuBefore;
    await setTimeout(2000);
    const perWorker = (pssMiB(overhead(box, pid)) - atRest) / count;
    const warm = await client?.();
    const times = warm ? await timings(300, warm.list, 30) : [];
    await warm?.close();
    const command = median(await timings(7, status, 1));
    return { atRest, startCpu, perWorker, p50: median(times), p99: percentile(times, 99), command };
  });
}

/** The peers are given all their workers in one call, or by a command for each, so this is unwedge's alone. */
export function burst(make) {
  if (make !== unwedge) return undefined;
  return withSupervisor(make, async ({ box, pid, launch }) => {
    await setTimeout(2000);
    const before = cpuMs(pid);
    await Promise.all(sleepers(200).map((worker) => launch([worker])));
    await started(box, 200);
    return cpuMs(pid) - before;
  });
}

/** An agent writes each line as it comes. `cat` writes in large blocks, which suits a supervisor that reads a pipe. */
export function intake(make, { writer = "awk '{ print; fflush() }'", lead } = {}) {
  return withSupervisor(make, async ({ box, pid, launch, hasTaken }) => {
    if (!hasTaken) return undefined;
    const file = box.write("lines", `${agentLines(1e7, lead)}{"type":"result"}\n`);
    const before = cpuMs(pid);
    const ids = await launch(
      Array(20).fill({ script: `${writer} ${file}; exec sleep 600`, agent: "claude", budgets: { linger: "0s" } }),
    );
    await until(() => setTimeout(200).then(() => hasTaken(2e8)), "the output to be taken in", 90_000);
    const intakeCpu = cpuMs(pid) - before;
    for (const id of make.name === "unwedge" ? ids : []) {
      if ((await box.ended(id)).status !== "succeeded") throw new Error("a worker's result was not seen");
    }
    return intakeCpu;
  });
}

export function idle(make) {
  return withSupervisor(make, async ({ box, pid, launch }) => {
    await launch(sleepers(200));
    await started(box, 200);
    await setTimeout(20_000);
    const minute = async () => {
      const before = fineCpuMs(pid);
      await setTimeout(60_000);
      return (fineCpuMs(pid) - before) / 600;
    };
    return { settling: await minute(), idle: await minute() };
  });
}
