// How fast hosts on one queue take over from a dead one, and how many tasks they get through. Needs a build,
// PostgreSQL and Redis. All hosts and the database share this machine, so its cores bound the rates.

import { cpus } from "node:os";
import { setTimeout } from "node:timers/promises";
import { ENGINES, startDatabase } from "../test/support/databases.js";
import { Fleet } from "../test/support/fleet.js";
import { until } from "../test/support/sandbox.js";

const ROUNDS = 3;
const LEASE_S = 2;
const CONCURRENCY = 4;
const TASKS = 48;

console.log(
  `${cpus().length} cores (${cpus()[0].model}), Node ${process.version}. Median (least to most) of ${ROUNDS}.`,
);
for (const engine of ENGINES) {
  const database = await startDatabase(engine);
  try {
    const seconds = await inFleet(database, ["--lease", `${LEASE_S}s`], takeovers);
    console.log(`${engine}: takeover with a ${LEASE_S}s lease, seconds: ${summary(seconds, 2)}`);
    await inFleet(database, ["--concurrency", String(CONCURRENCY), "--workspace", "inplace"], async (fleet) => {
      for (const size of [1, 2, 4]) {
        await grow(fleet, size);
        const rates = [];
        for (let round = 0; round < ROUNDS; round++) rates.push(await rate(fleet.hosts));
        console.log(`${engine}: tasks a second on ${size} × ${CONCURRENCY} slots: ${summary(rates, 1)}`);
      }
    });
  } finally {
    await database.dispose();
  }
}

async function inFleet(database, flags, measure) {
  const fleet = new Fleet(database, flags);
  return measure(fleet).finally(() => fleet.dispose());
}

async function grow(fleet, size) {
  const added = [];
  while (fleet.hosts.length < size) added.push(await fleet.host(`host-${fleet.hosts.length}`, { direct: true }));
  await Promise.all(added.map((host) => host.start()));
}

/** From the SIGKILL of a task's daemon until the task's next worker, on another host, has written its first line. */
async function takeovers(fleet) {
  await grow(fleet, ROUNDS + 1);
  const [first] = fleet.hosts;
  await first.add(`echo $HOST >>"$OUT/holders"; exec sleep 600`);
  const holders = () => first.recorded("holders");
  await until(() => holders().length > 0);
  const seconds = [];
  for (let round = 0; round < ROUNDS; round++) {
    // A host dies at any point between two renewals, and between two polls of the others.
    await setTimeout(Math.random() * 500);
    const [before, began] = [holders(), performance.now()];
    await fleet.hosts.find(({ name }) => name === before.at(-1)).daemon.crash();
    await until(() => holders().length > before.length);
    seconds.push((performance.now() - began) / 1000);
  }
  return seconds;
}

/** A backlog of `true`, from the moment that the hosts are resumed until the last result is accepted. */
async function rate(hosts) {
  await Promise.all(hosts.map((host) => host.api("/pause", {})));
  const feeds = await Promise.all(hosts.map((host) => host.subscribe()));
  await Promise.all(Array.from({ length: TASKS }, (_, n) => hosts[n % hosts.length].add({ command: ["true"] })));
  const done = () =>
    feeds.flatMap(({ rows }) => rows).filter((row) => row.event === "task" && row.status === "succeeded");
  const began = Date.now();
  await Promise.all(hosts.map((host) => host.api("/resume", {})));
  await until(() => done().length === TASKS);
  for (const { socket } of feeds) socket.terminate();
  // A claim that was under way at the pause may have taken a task early.
  const ends = done().flatMap(({ ts }) => (Date.parse(ts) > began ? Date.parse(ts) : []));
  return (ends.length * 1000) / (Math.max(...ends) - began);
}

function summary(values, digits) {
  const sorted = values.toSorted((a, b) => a - b).map((value) => value.toFixed(digits));
  return `${sorted[(sorted.length - 1) >> 1]} (${sorted[0]} to ${sorted.at(-1)})`;
}
