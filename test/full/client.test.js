// The built client, in a process of its own, against a real daemon.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { connect } from "../../dist/client.js";
import { ROOT, sandbox, until, waitFor } from "../support/index.js";

function runScript(box, body) {
  const client = JSON.stringify(pathToFileURL(join(ROOT, "dist/client.js")));
  box.write("script.mjs", `import { connect } from ${client};\n${body}`);
  const child = box.exec(process.execPath, ["script.mjs"]);
  const lines = [];
  child.stdout.on("data", (data) => lines.push(...String(data).trim().split("\n")));
  return { child, lines };
}

const SUBSCRIBER = `
  const stop = new AbortController();
  process.on("SIGUSR2", () => stop.abort());
  for await (const row of (await connect({ cwd: process.cwd() })).events({ after: 0, signal: stop.signal }))
    console.log(row.seq);
  console.log("holds " + process.getActiveResourcesInfo().filter((kind) => kind === "Timeout").length + " timers");
`;

test("a subscriber misses no row across a crash, and exits on abort even if the daemon is frozen", async () => {
  const box = sandbox();
  const first = await box.serve();
  const { child, lines } = runScript(box, SUBSCRIBER);
  await box.ended(await box.add("true"));
  await until(() => lines.length > 0);
  await first.crash();
  const second = await box.serve();
  await box.ended(await box.add("true"));
  const seqs = (await box.events()).map(({ seq }) => String(seq));
  await until(() => lines.length >= seqs.length);
  expect(lines.slice(0, seqs.length)).toEqual(seqs);

  process.kill(second.pid, "SIGSTOP");
  child.kill("SIGUSR2");
  expect((await child).exitCode).toBe(0);
  expect(lines.at(-1)).toBe("holds 0 timers");
});

test("connect starts a daemon only when it is asked to", async () => {
  const box = sandbox();
  const refused = await runScript(box, "await connect();").child;
  expect(refused.stderr).toMatch(/Unreachable: No daemon is running.*unwedge serve/);
  expect(existsSync(join(box.state, "daemon.json"))).toBe(false);
  const { child } = runScript(
    box,
    `const client = await connect({ start: true });
    const { id } = await client.submit({ command: ["true"] });
    for await (const row of client.events({ after: 0 })) if (row.status === "succeeded") break;
    console.log((await client.task(id)).status);`,
  );
  expect(await child).toMatchObject({ stdout: "succeeded", exitCode: 0 });
});

test("watch follows the status through a frozen daemon, and finished waits for a task", async () => {
  const box = sandbox();
  const daemon = await box.serve();
  const client = await connect(box.address);
  const updates = client.watch();
  onTestFinished(() => void updates.return());
  const next = async (matches) => {
    while (!matches((await updates.next()).value));
  };
  const id = await box.add(waitFor("go"));
  const finished = client.finished(id);
  await next(({ connected, status }) => connected && status.workers[0]?.pid);
  process.kill(daemon.pid, "SIGSTOP");
  await next(({ connected, status }) => !connected && status.workers.length === 1);
  process.kill(daemon.pid, "SIGCONT");
  await next(({ connected }) => connected);
  box.signal("go");
  expect(await finished).toMatchObject({ id, status: "succeeded" });
});
