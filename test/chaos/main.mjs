// Kills the daemon at random moments under a mixed load, then checks its account against the workers' own records.
// Usage: npm run chaos -- --kills 1000 --seed 1

import { setTimeout } from "node:timers/promises";
import { parseArgs } from "node:util";
import { Sandbox, until } from "../support/sandbox.js";
import { audit } from "./audit.mjs";
import { randomTask, seeded } from "./load.mjs";

const { values } = parseArgs({
  options: { kills: { type: "string", default: "25" }, seed: { type: "string", default: "1" } },
});
const [kills, seed] = [Number(values.kills), Number(values.seed)];
if (!Number.isInteger(kills) || !Number.isInteger(seed)) throw new Error("--kills and --seed take whole numbers");

const SERVE = ["--concurrency", "10", "--tick", "300ms", "--backoff", "100ms"];
const MOST_WAITING = 5;

const box = new Sandbox();
const [moments, load] = [seeded(seed), seeded(seed + 1)];
const sent = [];
const heard = [];

/** Keeps the queue fed, and listens to the journal, for as long as this daemon answers. */
async function work(daemon) {
  while (box.address?.pid !== daemon.pid) {
    if (daemon.signalCode || daemon.exitCode !== null) return;
    await setTimeout(5);
  }
  box.subscribe().then(
    ({ rows }) => heard.push(rows),
    () => {},
  );
  const send = async () => {
    const task = randomTask(load, sent.length);
    sent.push(task);
    await box.add(task.request);
    task.acknowledged = true;
  };
  for (; !daemon.signalCode; await setTimeout(25)) {
    if ((await box.api("/status")).queue.pending < MOST_WAITING) await Promise.allSettled([send(), send(), send()]);
  }
}

try {
  let beforeListening = 0;
  let startUpMs = 500;
  for (let kill = 1; kill <= kills; kill++) {
    const began = performance.now();
    const daemon = box.cli(["serve", "--port", "0", ...SERVE]);
    const working = work(daemon).catch(() => {});
    // A quarter of the kills fall in start-up, however long that takes on this machine.
    if (kill > 1 && moments() < 0.25) await setTimeout(moments() * startUpMs);
    else {
      await until(() => box.address?.pid === daemon.pid || daemon.exitCode !== null);
      startUpMs = performance.now() - began;
      await setTimeout(moments() ** 2 * 600);
    }
    if (daemon.exitCode !== null) throw new Error(`The daemon ended by itself: ${(await daemon).stderr}`);
    daemon.kill("SIGKILL");
    await daemon;
    // A request that the kill cut off may never settle, and counts as not acknowledged.
    await Promise.race([working, setTimeout(1000)]);
    if (box.address?.pid !== daemon.pid) beforeListening++;
    if (kill % 100 === 0) console.log(`${kill} kills, ${sent.length} tasks`);
  }

  await box.serve(SERVE);
  await until(
    async () => {
      const { pending, claimed } = (await box.api("/status")).queue;
      return pending + claimed === 0;
    },
    "the queue to empty",
    120_000,
  );
  const { faults, lines, adoptions } = await audit(box, sent, heard.flat());
  console.log(
    `seed ${seed}: ${kills} kills (${beforeListening} before it listened), ${sent.length} tasks, ${lines} lines, ${adoptions} adoptions`,
  );
  for (const [name, cases] of Object.entries(faults))
    console.log(`${String(cases.length).padStart(6)}  ${name}  ${cases.slice(0, 3).join("; ")}`);
  process.exitCode = Object.values(faults).flat().length > 0 ? 1 : 0;
} finally {
  await box.dispose();
}
