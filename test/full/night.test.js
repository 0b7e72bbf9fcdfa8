// A night from the built command: its times, its reserve, and what the next one finds.

import { expect, test } from "vitest";
import { claude, emit, sandbox } from "../support/index.js";
import { AGENTS, addRealAgent } from "../support/real-agents.js";

const PLAN = { "PLAN.md": "- [ ] one\n- [ ] two\n" };
const LOOP = ["loop", "--agent", "claude", "--plan", "PLAN.md", "--land", "merge"];
const inSeconds = (seconds) => new Date(Date.now() + seconds * 1000).toISOString();

test("what the stop cuts short, the next loop goes on from; and with a history, no item starts that would not finish", async () => {
  const box = sandbox({ git: true, files: PLAN });
  box.program(
    "claude",
    `prompt=$(cat); echo "$UNWEDGE_TASK_TITLE $*" >>$OUT/calls; ${emit(claude.init("first"), claude.text("Hm."))}
     [ -e half ] || { echo half >half; sleep 600; }
     echo "$prompt" >$OUT/prompt; echo whole >whole; ${emit(claude.result())}`,
  );
  await box.serve();
  const first = await box.cli([...LOOP, "--stop-at", inSeconds(12)], { env: { TZ: "Asia/Tokyo" } });
  expect(first.stderr).toMatch(/The loop stops at \w+ \d+ \w+ \d\d:\d\d GMT\+9 \(in /);
  expect(first.stdout).toContain("Halted (stop-at)");

  await box.cli([...LOOP, "--max-iterations", "1"]);
  expect(box.recorded("calls")).toEqual([expect.stringMatching(/^one/), expect.stringMatching(/^one.*--resume first/)]);
  expect(box.recorded("prompt").join("\n")).toContain("Its changes are still in the workspace");
  expect(box.git("ls-files")).toBe("PLAN.md\nhalf\nwhole");

  const { id } = await box.api("/loop", { agent: "claude", plan: "PLAN.md", land: "merge", stopAt: inSeconds(4) });
  await expect.poll(async () => (await box.api("/status")).lastLoop).toMatchObject({ id, stopped: "stop-at" });
  expect((await box.api("/status")).lastLoop.detail).toMatch(/was left, and a task here takes/);
  expect(box.recorded("calls")).toHaveLength(2);
});

test("the real claude stops at its reserve, and goes on after the reset", async () => {
  const box = sandbox({ git: true, files: { "PLAN.md": `${PLAN["PLAN.md"]}- [ ] three\n` } });
  let resetsAt;
  const used = (share, reset) => ({
    "anthropic-ratelimit-unified-status": "allowed",
    "anthropic-ratelimit-unified-5h-utilization": share,
    "anthropic-ratelimit-unified-5h-reset": reset,
  });
  const later = Math.floor(Date.now() / 1000) + 86_400;
  const requests = await addRealAgent(box, "claude", [
    AGENTS.claude.shell("touch one"),
    {
      text: "Done.",
      get headers() {
        resetsAt = Math.ceil(Date.now() / 1000) + 8;
        return used(0.85, resetsAt);
      },
    },
    AGENTS.claude.shell("touch two"),
    { text: "Done.", headers: used(0.9, later) },
  ]);
  // claude has usage windows only under a subscription's token.
  Object.assign(box.env, { ANTHROPIC_API_KEY: undefined, CLAUDE_CODE_OAUTH_TOKEN: "dummy" });
  const { stdout, stderr } = await box.cli([...LOOP, "--permissions", "shell", "--reserve", "20%"]);
  expect(stderr).toContain("claude has used 85% of its five-hour window");
  expect(stdout).toMatch(/claude has used 90% of its five-hour window, which resets at .*Halted \(reserve\)/s);
  expect(box.read("PLAN.md")).toBe("- [x] one\n- [x] two\n- [ ] three\n");
  expect(requests).toHaveLength(4);
  const { tasks } = await box.json(["report"]);
  expect(Date.parse(tasks[1].runs[0].startedAt)).toBeGreaterThanOrEqual(resetsAt * 1000);
});
