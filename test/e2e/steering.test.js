import { expect, test } from "vitest";
import { claude, emit, sandbox, until, waitFor } from "../support/index.js";

const ok = emit(claude.init(), claude.text("Done."), claude.result());

/** A one-shot claude that writes down its arguments and its prompt, and then runs `script`. */
function withAgent(script, options) {
  const box = sandbox(options);
  box.program(
    "agent",
    `echo "$*" | grep -o 'resume.*' >$OUT/args.$UNWEDGE_ATTEMPT; cat >$OUT/prompt.$UNWEDGE_ATTEMPT; ${script}`,
  );
  const add = (more) => box.add({ agent: "claude", executable: "agent", prompt: "Export the orders." }, more);
  return { box, add };
}

const statesOf = ({ messages }) => messages.map(({ state }) => state);

test("a one-shot run is resumed with a message before its check, once, though the daemon is killed", async () => {
  const { box, add } = withAgent(`${emit(claude.init(), claude.text("Hm."))}; ${waitFor("go")}; ${ok}`);
  const daemon = await box.serve();
  const id = await add({ verify: "echo $UNWEDGE_ATTEMPT >>$OUT/checked" });
  await box.worker(id, (run) => run.state === "progressing");
  for (const _ of [1, 2]) await box.api(`/tasks/${id}/messages`, { id: "m", text: "/clear the cache too" });
  expect(statesOf(await box.api(`/tasks/${id}`))).toEqual(["queued"]);
  await daemon.crash();
  await box.serve();
  box.signal("go");

  const task = await box.ended(id);
  expect([task.status, statesOf(task), box.recorded("checked")]).toEqual(["succeeded", ["seen"], ["2"]]);
  expect(box.recorded("args.2")).toEqual(["resume session-1"]);
  expect(box.prompt("prompt.2")).toEqual(["The user says:", "/clear the cache too"]);
});

test("a message reopens a task that only asked a question, in its own session and worktree", async () => {
  const script = `grep -q JSON $OUT/prompt.$UNWEDGE_ATTEMPT && echo '[]' >orders.json; ${ok}`;
  const { box, add } = withAgent(script, { git: true });
  await box.serve();
  const id = await add({ land: "merge" });
  expect((await box.ended(id)).reason).toBe("no-change");
  expect((await box.cli(["tell", id, "JSON"])).stderr).toContain("reopened");
  expect(await box.ended(id)).toMatchObject({ status: "succeeded", landed: true, messages: [{ state: "seen" }] });
  expect([box.prompt("prompt.3"), box.recorded("args.3")]).toEqual([["JSON"], ["resume session-1"]]);
  expect(box.git("show", "main:orders.json")).toBe("[]");
});

test("a queued task gets a message with its prompt, and one whose fate is unknown is not sent again", async () => {
  const { box, add } = withAgent(`[ $UNWEDGE_ATTEMPT = 1 ] && exit 1; ${ok}`);
  await box.serve();
  await box.api("/pause", {});
  const [id, dropped, plain] = [await add({ retries: 1, backoff: "0s" }), await add(), await box.add("true")];
  for (const each of [id, dropped]) await box.api(`/tasks/${each}/messages`, { text: "Use tabs." });
  expect(statesOf(await box.api(`/tasks/${dropped}/cancel`, {}))).toEqual(["not-sent"]);
  expect((await box.fetch(`/tasks/${plain}/messages`, { method: "POST", body: '{"text":"hi"}' })).status).toBe(409);
  await box.api("/resume", {});
  expect(statesOf(await box.ended(id))).toEqual(["unknown"]);
  expect(box.prompt("prompt.1")).toEqual(["Export the orders.", "Use tabs."]);
  expect(box.prompt("prompt.2").join()).not.toContain("tabs");
});

test("--interrupt ends a one-shot run, and resumes its session with the message", async () => {
  const { box, add } = withAgent(
    `${emit(claude.init(), claude.text("Hm."))}; [ $UNWEDGE_ATTEMPT = 1 ] && sleep 600; ${ok}`,
  );
  await box.serve();
  const id = await add();
  await box.worker(id, (run) => run.state === "progressing");
  await box.cli(["tell", "--interrupt", id, "Stop, and use CSV."]);
  expect((await box.ended(id)).status).toBe("succeeded");
  expect([box.prompt("prompt.2"), box.recorded("args.2")]).toEqual([["Stop, and use CSV."], ["resume session-1"]]);
});

test("`set` changes a priority, a budget and the concurrency, and a restart keeps them", async () => {
  const box = sandbox();
  const daemon = await box.serve();
  await box.api("/pause", {});
  const [first, second] = [await box.add("sleep 600"), await box.add("sleep 600")];
  await box.cli(["set", second, "--priority", "5", "--first-token", "7h", "--wall", "8h"]);
  await box.api("/resume", {});
  expect((await box.worker(second)).deadline).toMatchObject({ budget: "firstToken", limitMs: 7 * 3_600_000 });
  await box.cli(["set", "--concurrency", "2"]);
  await box.worker(first);
  await daemon.crash();
  await box.serve();
  expect((await box.api("/status")).concurrency).toBe(2);
  expect((await box.cli(["set", "--max-cost", "5"])).stderr).toContain("No loop");
});

test("`set` gives a running loop a new time limit, and `retry` another model", async () => {
  const { box } = withAgent(`echo "$*" >>$OUT/calls; [ $UNWEDGE_ATTEMPT = 1 ] && sleep 600; ${ok}`);
  await box.serve();
  await box.api("/loop", { agent: "claude", executable: "agent", prompt: "Work." });
  await until(() => box.recorded("calls").length === 1);
  await box.cli(["set", "--max-time", "1ms"]);
  const { loop, tasks } = await until(async () => (await box.api("/report")).loop.stopped && box.api("/report"));
  expect(loop.stopped).toBe("max-time");
  await box.cli(["retry", tasks[0].id, "--model", "bigger"]);
  expect((await box.ended(tasks[0].id)).status).toBe("succeeded");
  expect(box.recorded("calls")[1]).toContain("--model bigger");
  expect((await box.api("/report")).loop.usage.costUsd).toBe(0.25);
});
