import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { BIN, claude, emit, sandbox, until } from "../support/index.js";
import { addRealAgent } from "../support/real-agents.js";

const inAnHour = () => new Date(Date.now() + 3_600_000).toISOString();
const WORKS = `echo ran >> "$OUT/runs"; echo x > "$UNWEDGE_TASK_ID.txt"; ${emit(claude.init(), claude.result())}`;
const signedIn = (yes) => `[ "$1" = auth ] && echo '{"loggedIn": ${yes}}' && exit\n`;

describe("a loop that starts later is rehearsed at once", () => {
  function night(login, ...flags) {
    const box = sandbox({ git: true, files: { "PLAN.md": "- [ ] One\n", "unwedge.yaml": "port: 0\n" } });
    box.program("claude", signedIn(login) + WORKS);
    const args = ["loop", "--agent", "claude", "--plan", "PLAN.md", "--start-at", inAnHour(), "--detach", ...flags];
    return box.cli(args).then((result) => ({ ...result, box }));
  }

  test("a red check warns, and no prompt is sent", async () => {
    const { box, stderr, exitCode } = await night(true, "--verify", "echo broken; false");
    expect(stderr).toMatch(/claude is signed in.*The check failed.*broken.*starts all the same.*The loop starts at/s);
    expect(exitCode).toBe(0);
    expect(box.recorded("runs")).toEqual([]);
  });

  test.each([
    ["a check that cannot run", true, "no-such-program", /needs a program that is missing.*was not started/s],
    ["an agent that is not signed in", false, "true", /claude is not signed in. Run `claude auth login`/],
  ])("%s refuses", async (_, login, check, message) => {
    const { box, stderr, exitCode } = await night(login, "--verify", check);
    expect(stderr).toMatch(message);
    expect(exitCode).toBe(2);
    expect(box.address).toBeUndefined();
  });

  test("the real claude says whether it is signed in, and its model is sent nothing", async () => {
    const box = sandbox({ git: true, files: { "PLAN.md": "- [ ] One\n", "unwedge.yaml": "port: 0\n" } });
    const requests = await addRealAgent(box, "claude", [{ text: "Done." }]);
    const args = ["loop", "--agent", "claude", "--plan", "PLAN.md", "--start-at", inAnHour(), "--detach"];
    expect((await box.cli(args, { env: { ANTHROPIC_API_KEY: undefined } })).stderr).toContain("is not signed in");
    expect((await box.cli(args)).stderr).toContain("claude is signed in");
    expect(requests).toEqual([]);
  });
});

test("plan forecasts from the project's past, and a loop says what an old failure holds back", async () => {
  const plan = "# Week 1\n- [ ] Easy\n- [ ] Hard\n\n# Week 2\n- [ ] Add `parse`\n- [ ] Call `parse`\n- [ ] Other\n";
  const box = sandbox({ git: true, files: { "PLAN.md": plan, "unwedge.yaml": "port: 0\n" } });
  box.program("claude", `head -1 | grep -q Hard && exit 1\n${WORKS}`);
  const before = (await box.cli(["plan", "PLAN.md", "--brief"])).stdout;
  expect(before).toContain("The longest chain is 2 tasks, and up to 3 can run at once.");
  expect(before).toContain("Nothing checks these items");
  expect(before).toContain("line 7 uses parse, which line 6 creates");

  const loop = () => box.cli(["loop", "--agent", "claude", "--plan", "PLAN.md", "--retries", "0"]);
  expect((await loop()).stderr).toContain(
    "5 items to run: 2 side by side (lines 2-3), then 3 side by side (lines 6-8)",
  );
  const { forecast } = await box.json(["plan", "PLAN.md", "--verify", "true", "--concurrency", "3"]);
  expect(forecast).toMatchObject({
    pastTasks: 1,
    costUsd: 1,
    timeMs: expect.any(Number),
    warnings: [expect.any(String)],
  });
  expect((await loop()).stderr).toMatch(/"Hard" \(line 3, task \w+\) failed last time.* holds back 3 items/);
});

test("every command in the skill works", async () => {
  const files = { "package.json": '{ "scripts": { "test": "true" } }' };
  const box = sandbox({ git: true, files });
  box.program("claude", WORKS);
  box.program("npm", "true");
  box.program("unwedge", `exec node ${BIN} "$@"`);
  await box.cli(["skill"]);
  const skill = readFileSync(join(box.env.HOME, ".claude/skills/unwedge/SKILL.md"), "utf8");
  expect(existsSync(join(box.env.HOME, ".agents/skills/unwedge/SKILL.md"))).toBe(true);
  expect((await box.cli(["skill", "--print"])).stdout).toBe(skill.trimEnd());

  const blocks = (language) =>
    [...skill.matchAll(new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, "gs"))].map(([, text]) => text);
  box.write("PLAN.md", blocks("markdown")[0]);
  box.git("add", "-A");
  box.git("commit", "-qm", "Plan");
  await box.serve();
  // A zone in which it is noon, so that the skill's stop time is far off.
  const env = { TZ: `Etc/GMT${new Date().getUTCHours() < 12 ? "" : "+"}${new Date().getUTCHours() - 12}` };
  for (const line of blocks("sh").join("").trim().split("\n")) {
    if (line === "unwedge report") await until(async () => (await box.api("/status")).lastLoop.stopped);
    const [task] = (await box.api("/tasks")).tasks;
    const { exitCode, stderr } = await box.exec("sh", ["-c", line.replace("ID", task?.id)], { env });
    expect(exitCode, `${line}: ${stderr}`).toBe(0);
  }
  expect(box.read("PLAN.md")).not.toContain("[ ]");
});

test("--help is short, and --help-all leaves nothing out", async () => {
  const box = sandbox();
  const count = async (...args) => (await box.cli(args)).stdout.match(/^ {2}(?!unwedge)\S/gm).length;
  expect(await count("loop", "--help")).toBeLessThan(22);
  expect(await count("loop", "--help-all")).toBeGreaterThan(55);
  expect(await count("--help")).toBeLessThan(25);
  expect(await count("--help-all")).toBeGreaterThan(33);
  expect((await box.cli(["kill", "--help-all"])).stdout).toContain("Cancel a task");
});
