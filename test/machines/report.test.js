// What a task makes of its agent's own report, through the real machines and store.

import { describe, expect, test } from "vitest";
import { newMessage } from "../../src/machines/task/messages.ts";
import { collected, says } from "./support/facts.js";
import { endings, rolesOf, startWorld, tasksOf } from "./support/stories.js";

const MERGING = { verify: "check", land: "merge", retries: 2 };
const reply = (text) => [says.message(text), says.result()];

/** A world in which the nth attempt ends with the nth message. */
function saying(messages, request = {}, more = {}) {
  const script = ({ role, attempt }) =>
    role === "task" ? { prints: [[10, ...reply(messages[attempt - 1])]], exitMs: 10 } : undefined;
  return startWorld({ tasks: tasksOf("a", { ...MERGING, ...request }), script, ...more });
}

describe("partial work", () => {
  test("fails as unfinished when its attempts are spent, and a person may take it as it is", async () => {
    const world = await saying(["STATUS: partial A and B", "STATUS: partial B"], { retries: 1 });
    await world.until(world.allEnded);
    expect([endings(world), world.target, rolesOf(world, "a")]).toEqual([["unfinished"], [], ["task", "task"]]);
    expect(world.view("a")).toMatchObject({ detail: expect.stringMatching(/: B$/), workFinished: false });

    world.approve("a");
    await world.until(world.allEnded);
    expect([world.target, rolesOf(world, "a")]).toEqual([["a"], ["task", "task", "verify"]]);
  });

  test("stays so if a later attempt leaves the same files and gives no status", async () => {
    const effects = { collect: () => collected() };
    const world = await saying(["STATUS: partial JSON", "I changed nothing."], { retries: 1 }, { effects });
    await world.until(world.allEnded);
    expect([endings(world), world.target]).toEqual([["unfinished"], []]);
  });

  test.each([
    ["is followed by a long list", [says.message(`STATUS: partial\n${"- a test still fails\n".repeat(1000)}`)]],
    ["is followed by a tool call", [says.message("STATUS: partial"), says.call("t"), says.message("See above.")]],
  ])("is heard though its status %s", async (_, events) => {
    const script = () => ({ prints: [[10, ...events, says.result()]], exitMs: 10 });
    const world = await saying([], { retries: 0 }, { script });
    await world.until(world.allEnded);
    expect(endings(world)).toEqual(["unfinished"]);
  });

  test("lands once a later attempt has finished it, with what both have said", async () => {
    const world = await saying(["CSV works.\nNOTE: one\nSTATUS: partial", "JSON too.\nNOTE: two\nSTATUS: done"]);
    await world.until(world.allEnded);
    expect(world.target).toEqual(["a"]);
    expect(world.view("a")).toMatchObject({
      summary: expect.stringMatching(/^CSV works\.\n\nJSON too\./),
      report: { status: "done", notes: ["one", "two"], next: [] },
    });
  });
});

test("an attempt that only mends finished work does not rename it", async () => {
  const messages = ["Added CSV.\nCOMMIT: Add CSV\nSTATUS: done", "Fixed a typo.\nCOMMIT: Fix a typo"];
  const script = ({ role, attempt }) =>
    role === "task"
      ? { prints: [[10, ...reply(messages[attempt - 1])]], exitMs: 10 }
      : { exitMs: 10, exitCode: 2 - attempt };
  const world = await saying(messages, {}, { script });
  await world.until(world.allEnded);
  expect(world.task("a").facts.report).toMatchObject({
    status: "done",
    subject: "Add CSV",
    account: "Added CSV.\n\nFixed a typo.",
  });
});

describe("blocked work", () => {
  const QUESTION = "I see two ways.\n\nSTATUS: blocked\nWhich one?";

  async function blocked() {
    const world = await saying([QUESTION, "STATUS: done"]);
    await world.until(() => world.view("a").waitingFor === "answer");
    await world.restart();
    await world.wait(60_000);
    return world;
  }

  test("waits with its whole question, through a restart, and goes on when it is answered", async () => {
    const world = await blocked();
    const question = "I see two ways.\n\nWhich one?";
    expect(world.view("a")).toMatchObject({ status: "queued", detail: question, actions: ["approve", "tell", "kill"] });
    expect([world.rows("question"), rolesOf(world, "a")]).toMatchObject([[{ question }], ["task"]]);

    world.command("a", { type: "tell", message: newMessage("1", "This.", "This."), session: null });
    await world.until(world.allEnded);
    expect([world.target, rolesOf(world, "a")]).toEqual([["a"], ["task", "task", "verify"]]);
  });

  test("that is approved still goes through the check", async () => {
    const world = await blocked();
    world.approve("a");
    await world.until(world.allEnded);
    expect([world.target, rolesOf(world, "a")]).toEqual([["a"], ["task", "verify"]]);
  });
});

describe("with a job left in the background", () => {
  const background = (tasks) => ({ type: "background", tasks });

  async function ended(prints, exitMs) {
    const script = ({ role }) => (role === "task" ? { prints, exitMs } : undefined);
    const world = await startWorld({ tasks: tasksOf("a", { ...MERGING, retries: 0 }), script });
    await world.until(world.allEnded);
    const [{ startedAt, endsAt }] = world.attemptsOf("a");
    return { task: world.view("a"), ms: endsAt - startedAt };
  }

  const late = (ms, text) => [ms, background(0), { type: "turn" }, ...reply(text)];

  test("a reply to its late notice does not replace the status", async () => {
    const { task } = await ended([[10, background(1), ...reply("STATUS: partial")], late(500, "That was old.")], 500);
    expect(task).toMatchObject({ reason: "unfinished", report: { status: "partial" } });
  });

  test("an agent with no status is waited for", async () => {
    const { task } = await ended([[10, background(1), ...reply("Waiting.")], late(90_000, "STATUS: done")], 90_000);
    expect(task).toMatchObject({ status: "succeeded", report: { status: "done" } });
  });

  test("an agent with a status is not", async () => {
    const { task, ms } = await ended([[10, background(1), ...reply("STATUS: done")]]);
    expect(task).toMatchObject({ status: "succeeded", warnings: [] });
    expect(ms).toBeLessThan(15_000);
  });
});
