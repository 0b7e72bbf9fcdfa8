import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { sandbox, until, waitFor } from "../support/index.js";
import { answersHeard, installLiveAgent, messagesHeard } from "../support/live.js";

const task = (steps, more) => ({ agent: "claude", prompt: steps.join("\n"), allowNoChange: true, ...more });
const post = (box, path, body) => box.fetch(path, { method: "POST", body: JSON.stringify(body) });

test("a message and an answer each arrive once, across a crash, and leave nothing behind", async () => {
  const box = installLiveAgent(sandbox());
  const daemon = await box.serve();
  const steps = [`run ${waitFor("go")}`, 'ask echo ran >>"$OUT/ran"'];
  const id = await box.add(task(steps, { ask: "1m", budgets: { blocked: "100ms" } }));
  const { id: runId, pid } = await box.worker(id, (run) => run.tool);
  const long = `/clear ${"é".repeat(100_000)}`;
  await box.api(`/tasks/${id}/messages`, { text: long });
  await daemon.crash();

  box.signal("go");
  const dir = join(box.state, "runs", runId);
  await until(() => readFileSync(join(dir, "stdout"), "utf8").includes("can_use_tool"));
  await box.serve();
  const { requests } = await box.worker(id, (run) => run.requests.length);
  expect(requests).toEqual([{ id: "request-2", kind: "permission", text: 'Bash: echo ran >>"$OUT/ran"' }]);
  const answers = await Promise.all(
    [1, 2].map(() => post(box, `/runs/${runId}/requests/request-2`, { answer: "allow" })),
  );
  expect(answers.map(({ status }) => status).sort()).toEqual([200, 409]);

  const ended = await box.ended(id);
  expect(ended).toMatchObject({ status: "succeeded", messages: [{ state: "seen" }], runs: [{ warnings: [] }] });
  expect(messagesHeard(box)).toMatchObject([{ pid }, { pid, text: long }]);
  expect(answersHeard(box)).toEqual([{ id: "request-2", behavior: "allow" }]);
  expect(box.recorded("ran")).toEqual(["ran"]);
  expect(await box.events("event=blocked")).toMatchObject([{ request: requests[0] }]);
  expect(readdirSync(dir).filter((name) => /stdin|conversation|bell/.test(name))).toEqual([]);
  expect(box.processes(true)).toEqual([]);
});

test("an agent that finishes with no daemon exits, and its run succeeds", async () => {
  const box = installLiveAgent(sandbox());
  const daemon = await box.serve();
  const id = await box.add(task([`run ${waitFor("go")}`]));
  const run = await box.worker(id, (run) => run.tool);
  await daemon.crash();
  box.signal("go");
  await until(() => existsSync(join(box.state, "runs", run.id, "exit")) && box.processes().length === 0);
  await box.serve();
  expect(await box.ended(id)).toMatchObject({ status: "succeeded", runs: [{ exitCode: 0, warnings: [] }] });
});

test("a stalled stream and a stuck tool are each freed, in one run", async () => {
  const box = installLiveAgent(sandbox());
  await box.serve();
  const id = await box.add(
    task(["run tail -f /dev/null", "stall"], { rescues: 2, budgets: { idleTool: "400ms", noProgress: "1s" } }),
  );
  const { status, runs } = await box.ended(id);
  expect(runs).toMatchObject([
    {
      outcome: "succeeded",
      rescues: [
        { budget: "idleTool", how: "end-tool", freed: true },
        { budget: "noProgress", how: "interrupt", freed: true, savedMs: 0 },
      ],
    },
  ]);
  expect(status).toBe("succeeded");
  expect(runs[0].rescues[0].savedMs).toBeGreaterThan(20 * 60_000);
  expect(messagesHeard(box).map(({ text }) => text)).toEqual([
    expect.any(String),
    expect.stringContaining("`tail -f /dev/null` was idle for"),
    expect.stringContaining("no progress for 1s"),
  ]);
  expect(await box.events("event=rescue")).toMatchObject(runs[0].rescues);
});
