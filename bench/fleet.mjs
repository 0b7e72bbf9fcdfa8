// How fast hosts on one queue take over from a dead one, and how many tasks they get through. Needs a build,
// PostgreSQL and Redis. All hosts and the database share this machine, so its cores bound the rates.

import { setTimeout } from "node:timers/promises";
import { ENGINES, startDatabase } from "../test/support/databases.js";
import { Fleet, hostsWithRemote } from "../test/support/fleet.js";
import { until } from "../test/support/sandbox.js";
import { cpuMs, figure, printTable, spread } from "./measure.mjs";

const ROUNDS = 3;
const LEASE_S = 2;
const CONCURRENCY = 4;
const TASKS = 48;
const PLAN_ITEMS = 48;

export async function fleet() {
  await onEachEngine(async (engine, database) => {
    const seconds = await inFleet(database, ["--lease", `${LEASE_S}s`], takeovers);
    console.log(`${engine}: takeover with a ${LEASE_S}s lease, seconds: ${spread(seconds)}`);
    await inFleet(database, ["--concurrency", String(CONCURRENCY), "--workspace", "inplace"], async (hosts) => {
      for (const size of [1, 2, 4]) {
        await grow(hosts, size);
        const rates = [];
        for (let round = 0; round < ROUNDS; round++) rates.push(await rate(hosts.hosts));
        console.log(`${engine}: tasks a second on ${size} × ${CONCURRENCY} slots: ${spread(rates)}`);
      }
    });
  });
}

/** One plan onto one remote, by one host of 12 slots and by three of 4. */
export async function spreadPlan() {
  const rows = [];
  await onEachEngine(async (engine, database) => {
    const [one, three] = [await timePlan(database, ["a"]), await timePlan(database, ["a", "b", "c"])];
    const costs = three.cpu.map((ms) => figure(ms / PLAN_ITEMS)).join(", ");
    rows.push([
      engine,
      figure(one.seconds),
      figure(three.seconds),
      `${(three.seconds / one.seconds).toFixed(2)}×`,
      costs,
    ]);
  });
  const head = ["", "1 host of 12 (s)", "3 hosts of 4 (s)", "Ratio", "CPU for each item (ms): the owner, the others"];
  printTable(`A plan of ${PLAN_ITEMS} items over several hosts`, head, rows);
}

/** Agents take 10 to 20 s, and the check 1 s. */
function timePlan(database, names) {
  return inFleet(database, [], async (fleet) => {
    const plan = Array.from({ length: PLAN_ITEMS }, (_, n) => `- [ ] item-${n}-${10 + ((n * 7) % 11)}\n`).join("");
    const result = JSON.stringify({ type: "result", subtype: "success", result: "STATUS: done" });
    const { hosts, onRemote } = await hostsWithRemote(fleet, names, {
      files: { "PLAN.md": plan },
      script: `sleep \${item##*-}; echo $item >$item; echo '${result}'`,
      flags: ["--concurrency", String(12 / names.length)],
    });
    const cpu = () => hosts.map(({ daemon }) => cpuMs(daemon.pid));
    const [began, before] = [performance.now(), cpu()];
    const flags = ["--agent", "claude", "--plan", "PLAN.md", "--verify", "sleep 1", "--concurrency", "12"];
    const { stderr } = await hosts[0].cli(["loop", ...flags]);
    if (onRemote("show", "main:PLAN.md").includes("[ ]")) throw new Error(`The plan is not done: ${stderr}`);
    return { seconds: (performance.now() - began) / 1000, cpu: cpu().map((ms, at) => ms - before[at]) };
  });
}

async function onEachEngine(measure) {
  for (const engine of ENGINES) {
    const database = await startDatabase(engine);
    await measure(engine, database).finally(() => database.dispose());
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
