import { describe, expect, test } from "vitest";
import { readChecklist } from "../../src/plan/read-checklist.ts";
import { lines, read } from "./support.js";

describe("what makes a task", () => {
  const SECTIONS = lines(
    "# Greetings",
    "Be polite.",
    "## Work",
    "### Task 1: Greet by name",
    "**Files:** greet.js",
    "- [x] Write the test",
    "- [ ] See it fail",
    "",
    "Run `node test.js`.",
    "### Task 2: Verify acceptance criteria",
    "- [ ] Run all tests",
    "## Self-review checklist",
    "- [ ] No typos",
  );

  test("a Task section is one task for an agent", async () => {
    const { after, prompts, skipped } = await read(SECTIONS);
    expect(after).toEqual({
      "Task 1: Greet by name": [],
      "Task 2: Verify acceptance criteria": ["Task 1: Greet by name"],
    });
    expect(prompts[0]).toMatch(
      /^Task 1: Greet by name\n.*greet\.js.*See it fail.*node test\.js.*PLAN\.md, line 4.*Be polite/s,
    );
    expect(prompts[0]).not.toContain("Run all tests");
    expect(skipped).toEqual(["13: it is an acceptance criterion, not a task"]);
  });

  test("a plain command gets its steps in order, and --unit overrules the guess", async () => {
    expect((await read(SECTIONS, { plain: true })).after).toEqual({
      "See it fail": [],
      "Run all tests": ["See it fail"],
    });
    expect((await read(SECTIONS, { unit: "item" })).titles).toEqual(["See it fail", "Run all tests", "No typos"]);
    expect((await read("# Plan\n## API\n- [ ] a\n- [ ] b\n## Page\n- [ ] c\n", { unit: "section" })).titles).toEqual([
      "API",
      "Page",
    ]);
  });

  test("an item's prompt has its body, its parent's notes, the preamble and its headings", async () => {
    const [child, parent] = (
      await read(
        lines(
          "# Shop",
          "Use SQLite.",
          "## Phase 1",
          "Keep it small.",
          "- [ ] Orders",
          "  - in orders.js",
          "  - [ ] Totals",
          "- [ ] Tax",
          "",
          "Round it down.",
        ),
      )
    ).prompts;
    expect(child).toMatch(/^Totals\n.*Use SQLite.*Phase 1\nKeep it small.*in orders\.js/s);
    expect(parent).not.toContain("Round");
    expect((await read("- [ ] Tax\n\nRound it down.\n- [ ] Other\n")).prompts[0]).toMatch(
      /^Tax\n\nRound it down\.\n\n---/,
    );
  });

  test("a prompt is bounded, and says where the rest is", async () => {
    const prose = "Some words.\n".repeat(20_000);
    const [prompt] = (await read(`# Plan\n${prose}## Phase 1\n${prose}- [ ] Item\n\n${prose}`)).prompts;
    expect(prompt.length).toBeLessThan(55_000);
    expect(prompt.match(/Cut short/g)).toHaveLength(3);
  });

  test("begun marks are unfinished, and whatever is passed over is said", async () => {
    const { titles, skipped } = await read(
      lines(
        "- [~] a",
        "- [-] b",
        "- [/] c",
        "  - [ ]* d",
        "- [x]* e",
        "- [?] f",
        "- [ ]",
        "```",
        "- [ ] g",
        "```",
        "## Phase 9",
        "Prose.",
      ),
    );
    expect(titles).toEqual(["a", "b", "c"]);
    expect(skipped.join("\n")).toMatch(
      /^4: it is optional.*\n6: its mark.*\n7: it has no text\n9: it is in a code block\n11: it has no checkbox$/,
    );
  });

  test("criteria belong to their ticket or their phase", async () => {
    const ticket = await read(
      "---\ntitle: 'Add paging'\n---\nPage the orders.\n## Acceptance Criteria\n- [ ] 20 a page\n- [ ] Fast\n",
    );
    expect(ticket.prompts).toEqual([expect.stringMatching(/^Add paging\n.*Page the orders.*20 a page/s)]);
    const phases = lines(
      "## Phase 1: A",
      "Do a.",
      "### Success criteria",
      "- [ ] a works",
      "## Phase 2: B",
      "**Done when:**",
      "- [ ] b works",
    );
    expect((await read(phases)).after).toEqual({ "Phase 1: A": [], "Phase 2: B": ["Phase 1: A"] });
  });
});

describe("a plan is refused, with its line", () => {
  test.each([
    ...[
      "• [ ] a",
      "-[ ] a",
      "- [] a",
      "- [ ]a",
      "[ ] a",
      "- [  ] a",
      "- \\[ \\] a",
      "### [ ] a",
      "[32m- [ ] a[0m",
      "^[[1;32m- [ ] a",
    ].map((line) => [`- [ ] Fine\n\n${line}\n`, /PLAN.md:3 looks like a task.* Write it as "- \[ \] a"/]),
    ["", /PLAN.md has no task/],
    ["# Plan\n- a\n- b\n", /PLAN.md:2 is a list item with no checkbox.* write "- \[ \] a"/],
    ["# Plan\n\t- [ ] a\n", /PLAN.md:2 .* indented .* no task/],
    ["- [ ] a\n```\n- [ ] b\n", /PLAN.md:2 opens a code block that is never closed/],
    ["## Phase 1\nWrite it.\n## Browsers\n- [ ] Works in Safari\n", /PLAN.md:1 .* --unit item/],
    ["## Phase 1\n| a | [x] |\n## Phase 2\n| b | [ ] |\n", /PLAN.md:1 "Phase 1" has its checkboxes in a table/],
    ["## Option 1\nSQL.\n## Option 2\nFiles.\n", /no task.*"Option 1", "Option 2".*--unit section/],
    ["- [ ] a\n  - agent: pi\n  - agent: codex\n", /PLAN.md:3 gives its task a second agent/],
    ['{"stories": [\n{"title": "a", "status": "todo"}]}', /PLAN.md:2 .* expected "passes": false/],
    ["- [ ] T001 a (depends on T009)\n", /PLAN.md:1 depends on T009, but no task has that id/],
    ["- [ ] T001 a (depends on T002)\n- [ ] T002 b\n", /PLAN.md:1 is in a cycle/],
    ['{"userStories": [\n{"title": "a", "passes": "no"}]}', /PLAN.md:2 has a story whose "passes"/],
    ['{"userStories": []}', /has no task/],
    ['{"tasks": []}', /not a prd.json.*only "tasks".*--source/],
    ['{"stories": [{},\n]}', /PLAN.md:2 is not valid JSON at "]}". Remove the comma/],
    ['{"userStories": [', /not valid JSON/],
  ])("%j", (text, message) => expect(read(text)).rejects.toThrow(message));
});

describe("order", () => {
  test("a heading that was copied from a web page counts", async () => {
    expect((await read("## Phase 1\n- [ ] a\n##\u00a0Phase\u00a02\n- [ ] b\n")).after).toEqual({ a: [], b: ["a"] });
  });

  test("a flat checklist runs side by side, under plain headings too", async () => {
    expect((await read("1. [ ] a\n2. [ ] b\n## Backend\n- [ ] c\n## Page\n- [ ] d\n")).ready).toEqual([
      "a",
      "b",
      "c",
      "d",
    ]);
  });

  test("a phase waits for the whole of the one before, even past one that is done", async () => {
    const { after, ready } = await read(
      "## Phase 1\n- [ ] a\n### More\n- [ ] b\n## Phase 2\n- [x] c\n## 3. Last\n- [ ] d\n- [ ] e\n",
    );
    expect(after).toEqual({ a: [], b: [], d: ["a", "b"], e: ["a", "b"] });
    expect(ready).toEqual(["a", "b"]);
  });

  test("where a plan has [P] marks, only those items run side by side", async () => {
    expect(
      (await read("## Phase 1\n- [ ] a\n- [ ] [P] b\n- [ ] [P] c\n- [ ] d\n## Phase 2\n- [ ] e\n- [ ] f\n")).after,
    ).toEqual({
      a: [],
      "[P] b": ["a"],
      "[P] c": ["a"],
      d: ["[P] b", "[P] c"],
      e: ["d"],
      f: ["e"],
    });
  });

  test("numbered items follow each other, and a parent follows what is nested in it", async () => {
    expect((await read("- [ ] 1. a\n- [ ] 2. b\n  - [ ] 2.1 c\n  - [ ]* 2.2 d\n  - [ ] 2.3 e\n")).after).toEqual({
      "1. a": [],
      "2.1 c": ["1. a"],
      "2.3 e": ["2.1 c"],
      "2. b": ["2.3 e"],
    });
  });

  test("stories go by priority, unless they name their dependencies", async () => {
    const prd = (...stories) => JSON.stringify({ userStories: stories.map((story) => ({ passes: false, ...story })) });
    const [a, b, c] = ["a", "b", "c"].map((title) => ({ title }));
    expect((await read(prd({ ...a, priority: 2 }, { ...b, priority: 1 }, { ...c, priority: 2 }))).after).toEqual({
      b: [],
      a: ["b"],
      c: ["b"],
    });
    expect((await read(prd({ ...a, dependsOn: [1] }, { ...b, id: 1 }, c))).after).toEqual({
      "1: b": [],
      a: ["1: b"],
      c: [],
    });
  });

  test("a chain of thousands is parsed while this thread is free", async () => {
    const text = Array.from({ length: 12_000 }, (_, at) => `- [${at < 11_998 ? "x" : " "}] ${at}. a\n`).join("");
    const before = performance.eventLoopUtilization();
    await readChecklist(text);
    expect(performance.eventLoopUtilization(before).utilization).toBeLessThan(0.5);
    expect((await read(text)).after).toEqual({ "11998. a": [], "11999. a": ["11998. a"] });
  });
});

test("a plan is not parsed again for a tick, but is for any other edit", async () => {
  const first = await readChecklist("- [ ] use a[ ]\n- [ ] b\n");
  expect(await readChecklist("- [x] use a[ ]\n- [~] b\n")).toBe(first);
  expect(await readChecklist("- [x] use a[x]\n- [ ] b\n")).not.toBe(first);
  expect(await readChecklist("- [?] use a[ ]\n- [ ] b\n")).not.toBe(first);
});

test.each([
  ["directly under a tag", "<details>\n- [ ] a\n</details>\n"],
  ["with a line of dashes under it", "- [ ] a\n  ---\n"],
  ["after front matter that has a list", "\ufeff---\r\ntags:\r\n- [ ] b\r\n---\r\n- [ ] a\r\n"],
])("an item %s is a task", async (_, text) => {
  expect(await read(text)).toMatchObject({ titles: ["a"], skipped: [] });
});
