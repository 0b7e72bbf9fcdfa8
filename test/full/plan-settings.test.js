import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { claude, emit, sandbox, until, waitFor } from "../support/index.js";

/** A repository with a plan, and a stand-in agent that runs `script` with the first word of its prompt as $ITEM. */
function project(plan, script, files = {}) {
  const box = sandbox({ git: true, files: { "PLAN.md": plan, ...files } });
  for (const name of ["claude", "other"])
    box.program(
      name,
      `read -r ITEM REST; cat >/dev/null; echo "$ITEM ${name} $*" >>"$OUT/ran"
      ${emit(claude.init())}; echo x >>$ITEM.txt; ${script}
      ${emit(claude.result())}`,
    );
  const loop = (...flags) => box.cli(["loop", "--agent", "claude", "--plan", "PLAN.md", "--retries", "0", ...flags]);
  return Object.assign(box, { loop });
}

const check = (name) => `echo ${name} >>"$OUT/checked"`;
const PLAN = `- [ ] a\n  - verify: ${check("a")}\n- [ ] b\n  - verify: ${check("b")}\n- [ ] c\n`;
/** `a` rewrites its own check and that of `b`, and gives `c` one. */
const tamper = (file = "PLAN.md") =>
  `[ $ITEM != a ] || { sed 's/echo [ab]/echo agent/' ${file} >"$OUT/p"; echo '  verify: ${check("agent")}' >>"$OUT/p"; cat "$OUT/p" >${file}; }`;
const IN_PLACE = ["--workspace", "inplace"];
const LANDED = ["--land", "merge"];

test("an item's check runs as well as the loop's, and either can fail it", async () => {
  const plan = "- [ ] a\n  - verify: `test -f missing`\n- [ ] b\n  verify: test -f b.txt\n- [ ] c\n  verify: true\n";
  const box = project(plan, ":");
  expect((await box.loop(...LANDED, "--verify", "test ! -f c.txt || exit 1; cd /; exit 0 # done")).exitCode).toBe(1);
  expect(box.git("ls-files", "*.txt").trim()).toBe("b.txt");
});

test("an item chooses its agent and model, and an unknown agent is refused at the start", async () => {
  const plan = "- [ ] a\n  - model: small\n- [ ] b\n  - agent: other\n- [ ] c\n";
  const box = project(plan.replace("other", "othr"), ":", {
    "unwedge.yaml": "port: 0\nagent: claude\nagents:\n  other: { like: claude }\n",
  });
  const loop = () => box.cli(["loop", "--plan", "PLAN.md", "--model", "big", "--agent-arg=--extra", ...IN_PLACE]);
  expect((await loop()).stderr).toMatch(/PLAN.md:3 .* Write "agent: other"/);
  box.write("PLAN.md", plan);
  expect((await loop()).exitCode).toBe(0);
  const runs = box.recorded("ran").map((line) =>
    line
      .match(/^\w \w+|--model \w+|--extra/g)
      .sort()
      .join(" "),
  );
  expect(runs).toEqual(["--extra --model small a claude", "b other", "--extra --model big c claude"]);
});

describe("an agent's edit to a setting never takes effect", () => {
  test.each([
    ["in place", IN_PLACE, tamper()],
    ["in place, and committed", IN_PLACE, `${tamper()}; git add -A; git commit -qm work`],
    ["landed", LANDED, tamper()],
    ["landed, with its own commit", LANDED, `${tamper()}; git add -A; git commit -qm work`],
    [
      "landed as a link",
      LANDED,
      `[ $ITEM != a ] || { mv PLAN.md real.md; ln -s real.md PLAN.md; }; ${tamper("real.md")}`,
    ],
  ])("%s", async (_, flags, script) => {
    const box = project(PLAN, script);
    await box.loop(...flags, "--max-iterations", "1");
    expect((await box.loop(...flags)).exitCode).toBe(0);
    expect([box.recorded("checked"), box.recorded("ran").length]).toEqual([["a", "b"], 3]);
  });

  test("in a plan outside the repository", async () => {
    const box = project("", tamper('"$OUT/PLAN.md"'));
    const file = join(box.out, "PLAN.md");
    writeFileSync(file, PLAN);
    expect((await box.loop(...LANDED, "--plan", file)).exitCode).toBe(0);
    expect(box.recorded("checked")).toEqual(["a", "b"]);
    expect(readFileSync(file, "utf8")).toContain(`(proposed) verify: ${check("agent")}`);
  });

  test("in place, while it still runs, and over a crash", async () => {
    const script = `${tamper()}; case $ITEM in a) touch "$OUT/edited"; ${waitFor("end")};; first) ${waitFor("go")};; esac`;
    const box = project(`- [ ] first\n${PLAN}`, script);
    const daemon = await box.serve();
    box.loop(...IN_PLACE, "--concurrency", "2");
    await until(() => box.read("PLAN.md").includes("agent"));
    await daemon.crash();
    await box.serve();
    box.signal("go");
    await until(() => box.recorded("ran").length === 4);
    box.signal("end");
    await until(async () => (await box.api("/status")).lastLoop?.progress.done === 4);
    expect(box.recorded("checked").sort()).toEqual(["a", "b"]);
  });
});

describe("the user's edit to a setting takes effect", () => {
  const edit = (box) => box.write("PLAN.md", box.read("PLAN.md").replace("echo b", "echo user"));

  test("while an agent works in a worktree", async () => {
    const box = project(PLAN, waitFor("edited"));
    const loop = box.loop(...LANDED);
    await until(() => box.recorded("ran").length > 0);
    edit(box);
    box.signal("edited");
    expect([(await loop).exitCode, box.recorded("checked")]).toEqual([0, ["a", "user"]]);
  });

  test("in place, between two tasks", async () => {
    const box = project(PLAN, ":");
    await box.loop(...IN_PLACE, "--max-iterations", "1");
    edit(box);
    expect([(await box.loop(...IN_PLACE)).exitCode, box.recorded("checked")]).toEqual([0, ["a", "user"]]);
  });
});

test.each([[IN_PLACE], [LANDED]])("sections in prose run once each, with %j", async (flags) => {
  const plan = (done) => `# Shop\n\n## Task 1${done}\n\nAdd a table.\n\n## Task 2${done}\nAdd a route.\n`;
  const box = project(plan(""), ":");
  for (const _night of [1, 2]) expect((await box.loop(...flags)).exitCode).toBe(0);
  expect([box.recorded("ran").length, box.read("PLAN.md")]).toEqual([2, plan("\n- [x] Done")]);
});
