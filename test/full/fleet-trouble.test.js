import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { ENGINES, startDatabase } from "../support/databases.js";
import { Fleet } from "../support/fleet.js";
import { alive, sandbox, until, waitFor } from "../support/index.js";

const databases = {};
beforeAll(() => Promise.all(ENGINES.map(async (engine) => (databases[engine] = await startDatabase(engine)))));
afterAll(() => Promise.all(Object.values(databases).map((database) => database.dispose())));

const NOTE_START = 'echo $UNWEDGE_TASK_ID >>"$OUT/starts"';

describe.each(ENGINES)("during an outage of %s", (engine) => {
  function fleetWith(...flags) {
    const fleet = new Fleet(databases[engine], ["--concurrency", "3", ...flags]);
    onTestFinished(() => Promise.all([fleet.dispose(), databases[engine].start()]));
    return fleet;
  }

  test("`kill` and `stop --now` answer, and the next daemon tells the queue", async () => {
    const [a] = await fleetWith().start("a");
    for (const id of ["killed", "stopped"]) await a.add(`${NOTE_START}; sleep 600`, { id });
    await a.add(`${NOTE_START}; ${waitFor("go")}`, { id: "finished" });
    await until(() => a.recorded("starts").length === 3);
    const { pid } = await a.worker("killed");

    await databases[engine].crash();
    a.signal("go");
    const kill = await a.cli(["kill", "kil"], { all: true });
    expect(kill.all).toMatch(/ended as cancelled.*\n.*shared queue has yet to learn/);
    expect(alive(pid)).toBe(false);
    await until(async () => (await a.api("/tasks/finished")).runs[0].outcome);
    expect((await a.cli(["stop", "--now"])).exitCode).toBe(0);

    await databases[engine].start();
    await a.start();
    await until(async () => (await a.api("/status")).queue.claimed === 0);
    const tasks = await Promise.all(["killed", "stopped", "finished"].map((id) => a.ended(id)));
    expect(tasks.map(({ status }) => status)).toEqual(["cancelled", "cancelled", "succeeded"]);
    expect(a.recorded("starts")).toHaveLength(3);
    await a.api("/tasks/killed/retry", {});
    await until(() => a.recorded("starts").length === 4);
  });

  test("a task whose lease lapses while it is being killed stays cancelled", async () => {
    const [a] = await fleetWith("--lease", "4s").start("a");
    const id = await a.add(`trap '' TERM; ${NOTE_START}; sleep 600`, { budgets: { grace: "1m" } });
    await until(() => a.recorded("starts").length > 0);
    await databases[engine].crash();
    await a.api(`/tasks/${id}/cancel`, {});
    expect((await a.ended(id)).status).toBe("cancelled");

    await databases[engine].start();
    await until(async () => {
      const { queue, degraded } = await a.api("/status");
      return queue.claimed + queue.pending + degraded.length === 0;
    });
    expect((await a.ended(id)).status).toBe("cancelled");
    expect(a.recorded("starts")).toHaveLength(1);
  });
});

async function started(engine, options) {
  const server = await startDatabase(engine, options);
  onTestFinished(() => server.dispose());
  return server;
}

const bouncer = (...settings) => started("pgbouncer", { postgres: databases.postgres, settings });
const withOptions = (server) => `${server.url()}?options=-c%20statement_timeout%3D5000%20-c%20search_path%3Dpublic`;

async function addThrough(url) {
  const box = sandbox();
  await box.serve(["--queue-name", box.base.slice(-6)], { env: { UNWEDGE_QUEUE: url } });
  return { box, add: await box.cli(["add", "--", "true"]) };
}

test.each([
  ["a URL with its own options", () => withOptions(databases.postgres)],
  ["PgBouncer's session pooling", async () => (await bouncer("pool_mode = session")).url()],
  [
    "PgBouncer's transaction pooling, which drops options",
    async () =>
      (await bouncer("pool_mode = transaction", "server_round_robin = 1", "ignore_startup_parameters = options")).url(),
  ],
])("%s works", async (_, url) => {
  const { box, add } = await addThrough(await url());
  expect(add.exitCode, add.stderr).toBe(0);
  expect((await box.ended(add.stdout)).status).toBe("succeeded");
  expect((await box.api("/status")).degraded).toEqual([]);
});

test.each([
  ["Redis Cluster", async () => (await started("cluster")).url()],
  ["PgBouncer's statement pooling", async () => (await bouncer("pool_mode = statement")).url()],
  ["PgBouncer refuses the URL's options", async () => withOptions(await bouncer())],
])("it is refused by name: %s", async (name, url) => {
  const { box, add } = await addThrough(await url());
  const refusal = expect.stringMatching(new RegExp(`cannot be used: .*${name}`));
  expect(add).toMatchObject({ exitCode: 1, stderr: refusal });
  await until(async () => (await box.api("/status")).degraded.length > 0);
  expect((await box.api("/status")).degraded).toEqual([refusal]);
});
