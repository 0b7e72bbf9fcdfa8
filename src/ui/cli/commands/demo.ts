import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Client } from "../../../client/client.ts";
import { Connection } from "../../../client/connection.ts";
import { pause } from "../../../client/retry.ts";
import type { Task } from "../../../contract/task.ts";
import { probe, processes } from "../../../os/processes.ts";
import { liveLine } from "../../format/run.ts";
import { isInteractive, runTui } from "../../tui/run.ts";
import { openDashboard } from "../browser.ts";
import { EXIT } from "../exit.ts";
import type { Invocation } from "../invocation.ts";
import { type Sample, samples } from "../samples.ts";
import { paint, print, say, table } from "../terminal.ts";

/** The demo has a scratch project of its own, so it leaves nothing in the user's history. */
export default async function demo({
  options: { tui, web },
}: Invocation<{ tui?: boolean; web?: boolean }>): Promise<number> {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "unwedge-demo-")));
  const connection = new Connection({ root, stateDir: join(root, "state") }, "first");
  const { client } = connection;
  const all = samples(tui || web ? 4 : 1);
  const interrupted = new Promise<null>((resolve) => {
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, () => resolve(null));
  });
  try {
    print(`Sending ${all.length} sample workers through a real daemon, with short budgets.`, "");
    for (const { name, request } of all) await client.submit({ ...request, id: name, now: true });
    if (web) await openDashboard(connection, false);
    if (tui) await runTui(connection);
    if (tui && isInteractive() && !(await ranTheirCourse(client, all))) return 0;
    const tasks = await Promise.race([interrupted, watchSamples(client, all)]);
    if (!tasks) return EXIT.interrupted;
    const right = await judge(all, tasks);
    if (web) {
      say("The dashboard stays up until Ctrl-C.");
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

/** There is nothing to judge if the user left early, or killed a sample. */
async function ranTheirCourse(client: Client, all: Sample[]): Promise<boolean> {
  const tasks = await Promise.all(all.map(({ name }) => client.task(name)));
  return tasks.every(({ endedAt, runs }) => endedAt && runs[0]?.reason !== "cancelled");
}

/** On a terminal, one table that is redrawn. Elsewhere, a line for each change of state. */
async function watchSamples(client: Client, all: Sample[]): Promise<Task[]> {
  let drawn: string[] = [];
  for (let after = 0; ; await pause(100)) {
    const tasks = await Promise.all(all.map(({ name }) => client.task(name)));
    if (process.stdout.isTTY) {
      const rows = tasks.map(({ id, runs: [run] }) => [
        id,
        run?.state ?? "spawning",
        run ? (run.outcome ? (run.detail ?? run.outcome) : liveLine(run, Date.now())) : "",
      ]);
      if (drawn.length > 0) process.stdout.write(`\x1b[${drawn.length}A\x1b[J`);
      drawn = table(["WORKER", "STATE", "NOW"], rows);
      print(...drawn);
    } else {
      for (const row of (await client.journal({ after, event: "transition" })).events) {
        if (row.event === "transition")
          print(`${row.taskId.padEnd(11)}${row.to}${row.detail ? `: ${row.detail}` : ""}`);
        after = row.seq;
      }
    }
    if (tasks.every((task) => task.endedAt)) return tasks;
  }
}

async function judge(all: Sample[], tasks: Task[]): Promise<boolean> {
  const marked = (await processes.all()).map(({ marker }) => marker);
  const rows = all.map(({ name, about, expected }, index) => {
    const run = tasks[index]?.runs[0];
    const left = marked.filter((marker) => marker === run?.id).length;
    const right = run?.reason === expected && left === 0;
    const got = run?.reason ? `${run.outcome} (${run.reason})` : (run?.outcome ?? "no run");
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
