// `Task.actions` is exactly what a task accepts, and `Task.verdicts` is what its gates said of its present work.

import { describe, expect, test } from "vitest";
import { claude, emit, sandbox, waitFor } from "../support/index.js";
import { act, atRest, verdictsOf } from "../support/tasks.js";
import { recorded, says } from "./landing/support.js";

const CONFIG = "agents: { author: { like: claude, executable: author }, critic: { like: claude, executable: critic } }";

async function project({ author = "echo $UNWEDGE_ATTEMPT >work", critic = says("VERDICT: PASS") } = {}) {
  const box = sandbox({ git: true, files: { "unwedge.yaml": CONFIG, README: "hello\n" } });
  box.program("author", `${emit(claude.init())}; ${author}; ${says("Done.")}`);
  box.program("critic", critic);
  await box.serve();
  const add = (more) => box.add({ agent: "author", prompt: "Work.", land: "merge" }, more);
  return { box, add };
}

describe("a task's actions", () => {
  /** For each state: how a task gets there, and what it then accepts. */
  const STATES = {
    queued: {
      reach: ({ box, add }) => box.api("/pause", {}).then(() => add()),
      actions: ["kill", "tell"],
    },
    running: {
      author: "touch $OUT/begun; sleep 600",
      reach: ({ box, add }) => add().then((id) => recorded(box, "begun").then(() => id)),
      actions: ["kill", "tell"],
    },
    "waiting for approval": { request: { approve: true }, actions: ["approve", "kill", "tell"] },
    landed: { actions: ["retry", "tell"] },
    "kept on its branch": { request: { land: "keep", workspace: "worktree" }, actions: ["approve", "retry", "tell"] },
    failed: { author: "exit 1", actions: ["retry", "tell"] },
    "failed by its check": { request: { verify: "[ ! -e work ]" }, actions: ["retry", "tell"] },
    "sent back by its reviewer": {
      critic: says("No.\nVERDICT: FAIL"),
      request: { review: "critic" },
      actions: ["approve", "retry", "tell"],
    },
    "a plain command that failed": {
      request: { agent: undefined, command: ["false"] },
      actions: ["retry"],
    },
  };
  const ROUTES = { approve: ["approve", {}], retry: ["retry", {}], tell: ["messages", { text: "More." }] };

  test.each(Object.entries(STATES))("are those of one that is %s, and others are refused", async (_, state) => {
    const { box, add } = await project(state);
    const id = state.reach ? await state.reach({ box, add }) : (await atRest(box, await add(state.request))).id;
    const { actions } = await box.api(`/tasks/${id}`);
    expect(actions.filter((action) => ["approve", "kill", "retry", "tell"].includes(action)).sort()).toEqual(
      state.actions,
    );
    for (const [action, [route, body]] of Object.entries(ROUTES))
      if (!actions.includes(action))
        await expect(box.api(`/tasks/${id}/${route}`, body), action).rejects.toThrow("409");
    expect((await box.json(["ls"])).tasks.find((task) => task.id === id).actions).toEqual(actions);
    const [first] = state.actions;
    expect((await box.cli([first, id])).exitCode).toBe(0);
  });
});

describe("a task's verdicts", () => {
  const ALL_GATES = { protect: ["README"], verify: "true", review: "critic", approve: true };

  test("are those of each gate that has judged it", async () => {
    const { box, add } = await project();
    const waiting = await atRest(box, await add(ALL_GATES));
    const passed = { secrets: true, protected: true, check: true, review: true };
    expect(verdictsOf(waiting)).toMatchObject(passed);
    expect(verdictsOf(waiting)).not.toHaveProperty("approval");
    expect(verdictsOf(await act(box, "approve", waiting.id))).toMatchObject({ ...passed, approval: true });
  });

  test.each([
    ["secrets", { author: "echo $DEPLOY_TOKEN >work" }, { env: { DEPLOY_TOKEN: "tok-0123456789abcdef" } }, "work"],
    ["protected", { author: "echo changed >README" }, {}, "README"],
    ["check", {}, { verify: "[ ! -e work ]" }, "[ ! -e work ]"],
    ["review", { critic: says("It lacks a name.\nVERDICT: FAIL") }, {}, "It lacks a name."],
  ])("end at `%s` if that refuses, and say why", async (gate, agents, request, why) => {
    const { box, add } = await project(agents);
    const task = await box.ended(await add({ ...ALL_GATES, ...request }));
    expect(task.verdicts.filter(({ passed }) => !passed)).toMatchObject([
      { gate, detail: expect.stringContaining(why) },
    ]);
    expect([task.verdicts.at(-1).gate, task.landed]).toEqual([gate, false]);
    expect(JSON.stringify(task)).not.toContain("tok-0123456789abcdef");
  });

  test("do not outlive the work that they judged", async () => {
    const { box, add } = await project();
    const verify = `[ $UNWEDGE_ATTEMPT = 1 ] || { touch $OUT/checking; ${waitFor("go")}; }`;
    const { id } = await atRest(box, await add({ ...ALL_GATES, verify }));
    await box.cli(["tell", id, "Again."]);
    await recorded(box, "checking");
    const verdicts = verdictsOf(await box.api(`/tasks/${id}`));
    expect([verdicts.protected, verdicts.check, verdicts.review]).toEqual([true, undefined, undefined]);
  });
});
