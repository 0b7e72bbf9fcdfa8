import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { execa } from "execa";
import type { Client } from "../../../client/client.ts";
import { Connection } from "../../../client/connection.ts";
import { pause } from "../../../client/retry.ts";
import { subscribe } from "../../../client/subscribe.ts";
import type { Run } from "../../../contract/run.ts";
import type { Task } from "../../../contract/task.ts";
import { probe } from "../../../os/processes.ts";
import { countLeftBehind } from "../../../os/run-files.ts";
import { liveLine } from "../../format/run.ts";
import { EXIT } from "../exit.ts";
import type { Invocation } from "../invocation.ts";
import { type Sample, samples } from "../samples.ts";
import { paint, print, say, table } from "../terminal.ts";
import { openDashboard } from "./open.ts";
import { isInteractive, runTui } from "./tui.ts";

/** The demo has a scratch project of its own, so it leaves nothing in the user's history. */
export default async function demo({
  options: { tui, web },
}: Invocation<{ tui?: boolean; web?: boolean }>): Promise<number> {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "unwedge-demo-")));
  const connection = new Connection({ root, stateDir: join(root, "state") }, "first");
  const { client } = connection;
  const hasGit = await makeRepository(root);
  const all = samples(tui || web ? 4 : 1).filter(({ request }) => hasGit || !request.land);
  const interrupted = new Promise<null>((resolve) => {
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, () => resolve(null));
  });
  try {
    print(`Sending ${all.length} sample workers through a real daemon, with short budgets.`, "");
    for (const { name, request } of all) await client.submit({ ...request, id: name });
    if (web) await openDashboard(connection, false);
    if (tui) await runTui(connection);
    if (tui && isInteractive() && !(await allFinished(client, all))) return 0;
    const tasks = await Promise.race([interrupted, watchSamples(connection, all)]);
    if (!tasks) return EXIT.interrupted;
    const right = await judge(all, tasks, join(root, "state"));
    if (web) {
      say("The dashboard stays up until Ctrl-C.");
      // Each call keeps the daemon from exiting as idle.
      while ((await Promise.race([interrupted, pause(1000)])) !== null) await client.tasks({ limit: 1 });
    }
    return right ? 0 : EXIT.failed;
  } finally {
    const address = await connection.address();
    await client.stop({ mode: "now" });
    while ((await probe(address)) === "alive") await pause(25);
    rmSync(root, { recursive: true, force: true });
  }
}

/** False if git is missing. The user's own git settings, such as signing, are left out. */
async function makeRepository(cwd: string): Promise<boolean> {
  const git = execa({ cwd, env: { PATH: process.env.PATH }, extendEnv: false, reject: false });
  await git`git init`;
  const identity = ["-c", "user.name=unwedge demo", "-c", "user.email=demo@example.com"];
  return !(await git`git ${identity} commit --allow-empty -m Start`).failed;
}

/** False if the user left early or killed a sample, in which case the verdicts cannot be checked. */
async function allFinished(client: Client, all: Sample[]): Promise<boolean> {
  const tasks = await Promise.all(all.map(({ name }) => client.task(name)));
  return tasks.every(({ endedAt, runs }) => endedAt && runs[0]?.reason !== "cancelled");
}

/** On a terminal, one table that is redrawn. Elsewhere, a line for each change of state. */
async function watchSamples({ client, transport }: Connection, all: Sample[]): Promise<Task[]> {
  const runs = new Map<string, Run>();
  const unended = new Set(all.map(({ name }) => name));
  let drawn: string[] = [];
  for await (const update of subscribe(transport, { after: 0, status: true })) {
    const row = update.type === "event" ? update.event : undefined;
    if ("status" in update) for (const run of update.status.workers) runs.set(run.taskId, run);
    if (row?.event === "run-ended") runs.set(row.taskId, row.run);
    if (row?.event === "task" && row.status !== "queued" && row.status !== "running") unended.delete(row.taskId);
    if (process.stdout.isTTY) {
      if (drawn.length > 0) process.stdout.write(`\x1b[${drawn.length}A\x1b[J`);
      drawn = table(
        ["WORKER", "STATE", "NOW"],
        all.map(({ name }) => [name, ...cellsOf(runs.get(name))]),
      );
      print(...drawn);
    } else if (row?.event === "rescue") {
      print(`${row.taskId.padEnd(11)}${row.freed ? "freed" : "not freed"}: ${row.detail}`);
    } else if (row?.event === "transition") {
      print(`${row.taskId.padEnd(11)}${row.to}${row.detail ? `: ${row.detail}` : ""}`);
    }
    if (unended.size === 0) break;
  }
  return Promise.all(all.map(({ name }) => client.task(name)));
}

function cellsOf(run: Run | undefined): string[] {
  if (!run) return ["spawning", ""];
  return [run.state, run.outcome ? (run.detail ?? run.outcome) : liveLine(run, Date.now())];
}

async function judge(all: Sample[], tasks: Task[], stateDir: string): Promise<boolean> {
  const leftBehind = await Promise.all(tasks.map(({ runs: [run] }) => (run ? countLeftBehind(stateDir, run.id) : 0)));
  const rows = all.map(({ name, about, expected, request }, index) => {
    const { status, reason, runs = [] } = tasks[index] ?? {};
    const rescued = runs.some(({ rescues }) => rescues?.some(({ freed }) => freed));
    const left = leftBehind[index] ?? 0;
    const right = reason === expected && rescued === Boolean(request.rescues) && left === 0;
    const got = `${reason ? `${runs[0]?.state === "killed" ? "killed" : status} (${reason})` : status}${rescued ? ", rescued" : ""}`;
    return [
      name,
      right ? "ok" : "wrong",
      got,
      String(left),
      right || left > 0 ? about : `expected ${expected ?? "success"}`,
    ];
  });
  const right = rows.every(([, verdict]) => verdict === "ok");
  print("", ...table(["WORKER", "VERDICT", "ENDED AS", "LEFT", "IT"], rows), "");
  print(
    right
      ? paint("green", "Every verdict is right, and no process is left.")
      : paint("red", "A verdict is wrong. `unwedge doctor` may say why."),
  );
  if (right) print('Next: unwedge run -- npm test, or unwedge run --agent claude "…"');
  return right;
}
