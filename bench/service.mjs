// The daemon under two loads that other programs put on it: a large pipe through `run`, and many live pages.

import { fork } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { figure, median, percentile, printTable, timings } from "./measure.mjs";
import { unwedge, withSupervisor } from "./supervisors.mjs";
import { sleepers, started } from "./workloads.mjs";

const SUBSCRIBERS = 500;

export async function service() {
  const piped = [await pipe(1e8), await pipe(1e9)];
  printTable("`run -- cat`", ["Bytes", "Seconds", "The daemon's memory before (MiB)", "At its peak"], piped);
  const watched = [await watch(20), await watch(200)];
  printTable(`/status beside ${SUBSCRIBERS} subscribers`, ["Workers", "p50 (ms)", "p99", "Worst", "Pushes"], watched);
}

const mebibytes = (pid, field) =>
  figure(readFileSync(`/proc/${pid}/status`, "utf8").match(`${field}:\\s*(\\d+)`)[1] / 1024);

function pipe(bytes) {
  return withSupervisor(unwedge, async ({ box, pid }) => {
    const [before, began] = [mebibytes(pid, "VmRSS"), performance.now()];
    const line = `yes 'A line of an ordinary log, of an ordinary length.' | head -c ${bytes} | node ${box.bin} run -- cat | wc -c`;
    const { stdout, stderr } = await box.exec("sh", ["-c", line]);
    if (Number(stdout) !== bytes) throw new Error(`${stdout} of ${bytes} bytes came through: ${stderr}`);
    return [bytes, figure((performance.now() - began) / 1000), before, mebibytes(pid, "VmHWM")];
  });
}

/** Short tasks come and go, five a second, so that the status keeps changing. */
function watch(workers) {
  return withSupervisor(unwedge, async ({ box, launch, client }) => {
    await launch(sleepers(workers));
    await started(box, workers);
    const { url, token } = box.address;
    const crowd = fork(fileURLToPath(new URL("subscribers.mjs", import.meta.url)), [url, token, SUBSCRIBERS]);
    await once(crowd, "message");
    const { list } = await client();
    const times = [];
    for (let n = 0; n < 75; n++) {
      await launch([{ script: "echo a; sleep 0.1" }]);
      for (let call = 0; call < 5; call++) times.push(...(await setTimeout(40).then(() => timings(1, list))));
    }
    crowd.send("stop");
    const [pushes] = await once(crowd, "message");
    return [workers, ...[median(times), percentile(times, 99), Math.max(...times)].map(figure), pushes];
  });
}
