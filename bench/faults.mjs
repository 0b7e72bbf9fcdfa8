import { setTimeout } from "node:timers/promises";
import { alive, until } from "../test/support/sandbox.js";
import { printTable } from "./measure.mjs";
import { withSupervisor } from "./supervisors.mjs";

const within = (ms, look) =>
  until(look, "", ms).then(
    () => true,
    () => false,
  );
const recordedPid = (box) => until(() => box.recorded("pids")[0]);

const FAULTS = {
  async "A silent hang is ended"({ box, launch }) {
    await launch([{ script: "echo $$ >>$OUT/pids; exec sleep 600", budgets: { firstToken: "1s" } }]);
    const pid = await recordedPid(box);
    return within(5000, () => !alive(pid));
  },

  async "A worker that ignores SIGTERM is ended when asked"({ box, launch, stopWorker }) {
    const [id] = await launch([
      { script: "trap '' TERM; echo $$ >>$OUT/pids; exec sleep 600", budgets: { grace: "2s" } },
    ]);
    const pid = await recordedPid(box);
    await stopWorker(id);
    return within(5000, () => !alive(pid));
  },

  async "A grandchild in a new session is ended with its worker"({ box, launch, stopWorker }) {
    const [id] = await launch([{ script: "(setsid sleep 600 & echo $! >>$OUT/pids); exec sleep 600" }]);
    const pid = await recordedPid(box);
    await stopWorker(id);
    return within(5000, () => !alive(pid));
  },

  async "After `kill -9` of the supervisor, the worker runs once and is shown as running"({
    box,
    launch,
    start,
    status,
    pid,
  }) {
    await launch([{ script: "echo $$ >>$OUT/pids; trap '' PIPE; while :; do echo a; sleep 0.1; done" }]);
    const worker = await recordedPid(box);
    await setTimeout(1000);
    process.kill(pid, "SIGKILL");
    await until(() => !alive(pid));
    if (!(await start().catch(() => null))) return false;
    await setTimeout(2000);
    return (
      alive(worker) && box.recorded("pids").length === 1 && /progressing|online|running/i.test((await status()).stdout)
    );
  },

  async "A frozen supervisor is reported within 5 s"({ status, pid }) {
    process.kill(pid, "SIGSTOP");
    return Promise.race([status().then(({ exitCode }) => exitCode !== 0), setTimeout(5000, false)]);
  },
};

export async function faults({ supervisors }) {
  const rows = [];
  for (const [name, trial] of Object.entries(FAULTS)) {
    const passed = await Promise.all(supervisors.map((make) => withSupervisor(make, trial)));
    rows.push([name, ...passed.map((pass) => (pass ? "pass" : "fail"))]);
  }
  printTable("Faults", ["", ...supervisors.map(({ name }) => name)], rows);
}
