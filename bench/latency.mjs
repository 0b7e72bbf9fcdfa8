import { setTimeout } from "node:timers/promises";
import { until } from "../test/support/sandbox.js";
import { figure, median, percentile, printTable, spread, timings } from "./measure.mjs";
import { unwedge, withSupervisor } from "./supervisors.mjs";
import { agentLines, sleepers, started } from "./workloads.mjs";

const HEAD = ["", "Median (range)", "p99", "Target"];
const row = (name, times, target) => [name, spread(times), figure(percentile(times, 99)), target];

async function pooled(rounds, measure) {
  const times = [];
  for (let round = 0; round < rounds; round++) times.push(...(await measure()));
  return times;
}

export async function latency({ rounds }) {
  const { node, up, down } = await runTrue();
  const ratio = (times) => `${figure(median(times) / median(node))}×`;
  printTable("Latency (ms)", HEAD, [
    row("SIGTERM after the budget ends, idle machine", await killDelays(20, 0), "≤ 250"),
    row("The same at 200 workers, while 20 others flood", await pooled(rounds, () => killDelays(200, 20)), "p99 ≤ 250"),
    row("A transition to each of 100 subscribers, at 200 workers", await pooled(rounds, fanOut), "p99 ≤ 50"),
    row("From a restart until 200 workers are adopted", await adoption(), "≤ 1,000"),
    row("`node -e 0`", node, ""),
    row(`\`unwedge run -- true\`, daemon up: ${ratio(up)}`, up, "≤ 4×"),
    row(`\`unwedge run -- true\`, no daemon: ${ratio(down)}`, down, "≤ 20×"),
  ]);
}

/** The flood's row of `latency`, by itself. */
export async function flood({ rounds }) {
  const times = await pooled(rounds, () => killDelays(200, 20));
  printTable("Latency (ms)", HEAD, [row("SIGTERM at 200 workers, while 20 others flood", times, "p99 ≤ 250")]);
}

/** How long after its budget ends each of `count` workers gets SIGTERM, while `flooders` others print without pause. */
export function killDelays(count, flooders) {
  return withSupervisor(unwedge, async ({ box, launch }) => {
    const lines = box.write("lines", agentLines(1e6));
    const budgetOf = (n) => (flooders ? 8000 + n * 50 : 1000 + n * 200);
    const script = `trap 'echo $UNWEDGE_TASK_ID $(date +%s%3N) >>$OUT/signalled; exit' TERM; sleep 600 & wait`;
    const ids = await launch(
      Array.from({ length: count }, (_, n) => ({ script, budgets: { firstToken: `${budgetOf(n)}ms` } })),
    );
    await launch(Array(flooders).fill({ script: `while :; do cat ${lines}; sleep 0.1; done`, agent: "claude" }));
    await until(() => setTimeout(500).then(() => box.recorded("signalled").length >= count));
    const signalled = new Map(box.recorded("signalled").map((line) => line.split(" ")));
    const delays = [];
    for (const [n, id] of ids.entries())
      delays.push(signalled.get(id) - Date.parse((await box.api(`/tasks/${id}`)).runs[0].startedAt) - budgetOf(n));
    return delays;
  });
}

/** How long a transition takes to reach each of 100 subscribers. */
export function fanOut() {
  return withSupervisor(unwedge, async ({ box, launch }) => {
    await launch(sleepers(200));
    await started(box, 200);
    const delays = [];
    let ends = 0;
    for (let n = 0; n < 100; n++) {
      const { socket, snapshot, rows } = await box.subscribe();
      let { seq } = snapshot;
      socket.on("message", () => {
        const row = rows.pop();
        if (row.seq !== ++seq) throw new Error(`a subscriber got row ${row.seq} in the place of ${seq}`);
        if (row.event === "run-ended") ends++;
        if (row.event === "transition") delays.push(Date.now() - Date.parse(row.ts));
      });
    }
    for (let n = 0; n < 50; n++) await Promise.all([launch([{ script: "echo a; sleep 0.1" }]), setTimeout(200)]);
    await until(() => ends === 100 * 50);
    return delays;
  });
}

/** How long a restarted daemon takes to adopt 200 workers. */
export function adoption() {
  return withSupervisor(unwedge, async ({ box, launch, start, pid }) => {
    await launch(sleepers(200));
    await started(box, 200);
    const times = [];
    for (let daemon = pid; times.length < 5; await setTimeout(1000)) {
      process.kill(daemon, "SIGKILL");
      const began = performance.now();
      daemon = await start();
      await until(
        async () => (await box.api("/status")).workers.filter((run) => run.activity === "streaming").length === 200,
      );
      times.push(performance.now() - began);
    }
    return times;
  });
}

/** Times `unwedge run -- true`. The machine's speed drifts, so each run is paired with a `node -e 0` to compare with. */
export function runTrue() {
  return withSupervisor(unwedge, async ({ box }) => {
    const times = { node: [], up: [], down: [] };
    const run = () => box.cli(["run", "--", "true"]);
    const pair = async (kind) => {
      times.node.push(...(await timings(1, () => box.exec(process.execPath, ["-e", "0"]))));
      times[kind].push(...(await timings(1, run)));
    };
    await timings(0, run, 2);
    while (times.up.length < 30) await pair("up");
    while (times.down.length < 10) await box.cli(["stop"]).then(() => pair("down"));
    return times;
  });
}
