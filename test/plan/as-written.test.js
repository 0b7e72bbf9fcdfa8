// Plans as people write them: in prose, in other languages, with ids, or pasted from a terminal.

import { describe, expect, test } from "vitest";
import { tickInText, withTicksOf } from "../../src/plan/plan.ts";
import { lines, read } from "./support.js";

describe("sections with no checkbox", () => {
  const PROSE = lines(
    "# Shop",
    "Keep the API.",
    "## Task 1: Model",
    "Add a table.",
    "## Task 2: Route",
    "",
    "- GET /orders",
    "## Risks",
    "It is large.",
  );

  test("are tasks in order, with the preamble and without each other", async () => {
    const { after, prompts, skipped } = await read(PROSE);
    expect([after, skipped]).toEqual([{ "Task 1: Model": [], "Task 2: Route": ["Task 1: Model"] }, []]);
    expect(prompts[1]).toMatch(/^Task 2: Route\n\n- GET \/orders\n\n---.*Keep the API\.$/s);
    expect(prompts[1]).not.toContain("Add a table");
  });

  test.each(["\n", "\r\n"])("are ticked with one line, which can be carried over and taken back (%j)", async (eol) => {
    const text = PROSE.replaceAll("\n", eol);
    const [first, second] = await (await read(text)).items();
    const ticked = await tickInText(text, first);
    expect(ticked).toBe(text.replace("Model", `Model${eol}- [x] Done`));
    expect(await read(ticked)).toMatchObject({ titles: ["Task 2: Route"], skipped: [] });
    expect(await tickInText(ticked, first)).toBe(ticked);
    expect([await withTicksOf(text, ticked), await withTicksOf(ticked, text)]).toEqual([ticked, text]);
    expect(await read(await tickInText(ticked, second))).toMatchObject({ titles: [], skipped: [] });
    const reopened = await read(await tickInText(ticked, first, false));
    expect([await reopened.items(), reopened.skipped]).toEqual([[first, second], []]);
  });

  test.each([
    ["beside sections that have some", "## Task 1\n- [ ] a\n## Task 2\nDo b.", ["Task 1", "Task 2"]],
    ["a phase takes in its steps", "## Phase 1\n### Step 1\n### Step 2\n## Phase 2\nb", ["Phase 1", "Phase 2"]],
    ["tasks within phases", "## Phase 1\n### Task 1\n### Task 2\n## Phase 2\nb", ["Task 1", "Task 2", "Phase 2"]],
    ["a title is no task", "# Phase 2\n## Step 1\na\n## Step 2\nb", ["Step 1", "Step 2"]],
    ["an overview is no task", "## In short\n### Phase 1\n## In full\n### Phase 1: A\nDo a.", ["Phase 1: A"]],
    ["a word that is not known", "## Vaihe 1: A\na\n## Vaihe 2: B\nb\n## Riskit", ["Vaihe 1: A", "Vaihe 2: B"]],
    ["in Chinese", "## 第一阶段：甲\n甲\n## 第二阶段：乙\n乙", ["第一阶段：甲", "第二阶段：乙"]],
    [
      "the series that has the details",
      "## Feature 1: A\nAdd a cart that sums up its prices.\n## Feature 2: B\nAdd a login, with a password.\n## Phase A\n## Phase B",
      ["Feature 1: A", "Feature 2: B"],
    ],
    [
      "unless the checkboxes say more",
      "## Cart\n- [ ] Sum up the prices of all its goods\n## Phase 1\n## Phase 2",
      ["Sum up the prices of all its goods"],
    ],
    [
      "each part counts from 1",
      "## Server\n### Task 1: Add routes\nAll of them.\n## Client\n### Task 1: Add pages\nOne.",
      ["Task 1: Add routes", "Task 1: Add pages"],
    ],
    ["ids", "## AB-01 Cart\na\n## AB-02 Login\nb", ["AB-01 Cart", "AB-02 Login"]],
    ["numbers under Tasks", "## 1. Goal\n## 2. Tasks\n### 1. A\n### 2. B", ["1. A", "2. B"]],
  ])("%s", async (_, text, titles) => expect((await read(text)).titles).toEqual(titles));

  test("under plain headings need --unit section", async () => {
    expect((await read("# Plan\n## Cart\na\n## Login\nb\n", { unit: "section" })).titles).toEqual(["Cart", "Login"]);
  });

  test("say what they leave out", async () => {
    const text = lines(
      "## Stage 1 ✅",
      "## Stage 2",
      "**Status**: Complete",
      "## Stage 3",
      "## Browsers",
      "- [ ] Safari",
    );
    const { titles, skipped } = await read(text);
    expect(titles).toEqual(["Stage 3"]);
    expect(skipped.join("\n")).toMatch(/^1: it says that it is done.*\n2: it says.*\n6: it is outside.*--unit item.*$/);
  });
});

describe("criteria", () => {
  test.each([
    ["a bullet", "- [ ] Cart\n  - Hyväksymisehdot:\n    - [ ] Sums up\n- [ ] Login\n"],
    ["a line", "- [ ] Cart\n  **Hyväksymisehdot**\n  - [ ] Sums up\n- [ ] Login\n"],
  ])("under %s in an item are in its prompt, and are ticked with it", async (_, text) => {
    const plan = await read(text);
    expect(plan).toMatchObject({ titles: ["Cart", "Login"], skipped: [] });
    expect(plan.prompts[0]).toMatch(/^Cart.*Sums up\n\n---/s);
    const ticked = await tickInText(text, (await plan.items())[0]);
    expect(ticked).toBe(text.replace("[ ] Cart", "[x] Cart").replace("[ ] Sums", "[x] Sums"));
    expect(await read(text.replace("[ ] Cart", "[x] Cart"))).toMatchObject({
      titles: ["Login"],
      skipped: [expect.stringMatching(/^3:/)],
    });
  });

  test("subtasks under a label are still tasks", async () => {
    expect((await read("- [ ] Cart\n  - Subtasks:\n    - [ ] Sum\n")).titles).toEqual(["Sum", "Cart"]);
  });

  test.each(["**Valmis kun:**", "### Valmis kun"])(
    "under %s in every section belong to that section",
    async (label) => {
      const plan = (heading) =>
        [1, 2].map((n) => lines(`## Vaihe ${n}`, "Tee se.", "", heading, `- [ ] toimii ${n}`)).join("");
      expect((await read(plan(label))).after).toEqual({ "Vaihe 1": [], "Vaihe 2": ["Vaihe 1"] });
      expect((await read(plan("**Tasks:**"))).after).toEqual({ "toimii 1": [], "toimii 2": ["toimii 1"] });
    },
  );

  test.each([
    ["headings", (n) => `### Phase ${n} success`, "## Success criteria by phase"],
    ["labels", (n) => `\n**Phase ${n}:**`, "## Success criteria"],
    ["headings that are not known", (n) => `### Phase ${n}`, "## Mittarit"],
  ])("that are listed by phase under %s go with their phase", async (_, label, heading) => {
    const phases = [1, 2, 3].map((n) => `## Phase ${n}: Part\nBuild all of part ${n}, with its tests.`);
    const text = lines(...phases, heading, label(1), "- [ ] one", label(2), "- [ ] two");
    const plan = await read(text);
    expect(plan).toMatchObject({ titles: [1, 2, 3].map((n) => `Phase ${n}: Part`), skipped: [] });
    expect(plan.prompts[1]).toMatch(
      /^Phase 2: Part\n\nBuild all of part 2[^\n]*\n\nIt is done when:\n- \[ \] two\n\n---/,
    );
    const ticked = await tickInText(text, (await plan.items())[0]);
    expect(ticked).toBe(text.replace("[ ] one", "[x] one"));
    expect((await read(ticked)).titles).toEqual(["Phase 2: Part", "Phase 3: Part"]);
  });

  test("under a second heading of their phase make no second task", async () => {
    const phase = (n) => `## Phase ${n}: Part\nBuild part ${n}.\n### Tests\n- [ ] passes ${n}`;
    const { titles, prompts } = await read(
      lines(phase(1), phase(2), "## Success criteria", "### Phase 1", "- [ ] fast"),
    );
    expect([titles, prompts.map((prompt) => prompt.includes("fast"))]).toEqual([
      ["Phase 1: Part", "Phase 2: Part"],
      [true, false],
    ]);
  });

  test("of a phase that has items are shown to each item, and are no task", async () => {
    const { titles, prompts } = await read(
      lines("## Fase 1", "- [ ] a", "## Fase 2", "- [ ] b", "## Criterios de aceptación", "### Fase 1", "- [ ] rápido"),
    );
    expect([titles, prompts.map((prompt) => prompt.includes("rápido"))]).toEqual([
      ["a", "b"],
      [true, false],
    ]);
  });
});

describe("ids", () => {
  test.each([
    "AB-01..AB-03",
    "`AB-01` – `AB-03`",
    "AB-01 to AB-03",
    "AB-01-03",
    "AB-01, 02 and 03",
    "AB-01 (a), AB-02 (b), AB-03",
  ])("in a range or a list count: %s", async (range) => {
    const plan = lines(`- [ ] AB-04 d\n  - Depends on: ${range}`, "- [ ] AB-01 a", "- [ ] AB-02 b", "- [ ] AB-03 c");
    expect((await read(plan)).after["AB-04 d"]).toEqual(["AB-01 a", "AB-02 b", "AB-03 c"]);
  });

  test("that an item blocks wait for it, wherever they stand", async () => {
    const plan = lines("- [ ] AB-1 a", "- [ ] AB-2 b", "  - **Blocks:** AB-1, AB-3", "- [ ] AB-3 c");
    expect((await read(plan)).ready).toEqual(["AB-2 b"]);
  });

  test("may end in S", async () => {
    expect((await read(lines("- [ ] OPS-1 a (needs OPS-2)", "- [ ] OPS-2 b"))).ready).toEqual(["OPS-2 b"]);
  });

  test("in a range may have parts", async () => {
    const plan = lines("- [ ] Story 2.1, depends on Stories 1.1-1.3", ...[1, 2, 3].map((n) => `- [ ] Story 1.${n}`));
    expect(Object.values((await read(plan)).after).at(-1)).toEqual(["Story 1.1", "Story 1.2", "Story 1.3"]);
  });

  test.each([
    "(depends on Task 1, blocks Task 3)",
    "**Blocked by:** Task 1 | **Blocks:** Task 3",
    "**Dependencies:** None (can run in parallel with Task 3)",
    "After this, Task 3 can add the route.",
    "- Blocks requests over the limit from Task 1",
    "- Needs 3 replicas",
  ])("in a remark keep a plan's order: %s", async (remark) => {
    const { after } = await read(lines("## Task 1", "Do a.", "## Task 2", remark, "## Task 3", "Do c."));
    expect(after).toEqual({ "Task 1": [], "Task 2": ["Task 1"], "Task 3": ["Task 2"] });
  });

  test.each([
    ["Task", "Final task"],
    ["Task", "Final Step"],
    ["Phase", "Final Task"],
  ])("of a series of %s end with a %s", async (word, final) => {
    const plan = lines(`## ${word} 1`, "Do a.", `## ${word} 2`, "Do b.", `## ${final}`, "Release it. ".repeat(20));
    expect((await read(plan)).after).toEqual({
      [`${word} 1`]: [],
      [`${word} 2`]: [`${word} 1`],
      [final]: [`${word} 2`],
    });
  });

  const waits = async (...items) =>
    Object.values((await read(lines(...items))).after).map((titles) => titles.map((title) => title.at(-1)).join(""));

  test("an item waits for the earlier ones that it names, in any language", async () => {
    expect(
      await waits(
        "- [ ] **AB-01** a",
        "- [ ] [AB-02] (nach AB-01) b",
        "- [ ] AB-03 c",
        "  - 依赖AB-02",
        "- [ ] AB-04 UTF-8 d",
      ),
    ).toEqual(["", "a", "b", ""]);
    expect(
      await waits("- [ ] Story 1.1: a", "- [ ] Story 1.2: b", "  - Requires: 1.1", "- [ ] Story 1.3: needs 1.1 GB c"),
    ).toEqual(["", "a", ""]);
  });

  test("it waits for a later one only if it says so", async () => {
    expect(await waits("- [ ] AB-1 for AB-2 a", "- [ ] AB-2 b")).toEqual(["", ""]);
    expect((await read(lines("- [ ] AB-1 a", "  - **Depends on:** AB-2", "- [ ] AB-2 blocks AB-1"))).after).toEqual({
      "AB-2 blocks AB-1": [],
      "AB-1 a": ["AB-2 blocks AB-1"],
    });
  });

  test("naming its parent makes no cycle", async () => {
    expect(await waits("- [ ] AB-1 a", "  - [ ] AB-2 of AB-1 b")).toEqual(["", "b"]);
  });
});

test("colours from a terminal hide nothing, and stay out of the prompt", async () => {
  const plain = lines("## Phase 1", "- [ ] a", "  - verify: true", "- [ ] b", "## Phase 2", "- [ ] c");
  const paint = (text) => `\x1b[1;32m${text}\x1b[0m`;
  const coloured = lines(
    paint("## Phase 1"),
    paint("- [ ] a"),
    paint("  - verify: true"),
    `- ${paint("[ ]")} b`,
    `## ${paint("Phase 2")}`,
    `- [${paint(" ")}] c`,
  );
  const { items, ...plan } = await read(coloured);
  expect(await read(plain)).toMatchObject(plan);
  let text = coloured;
  for (const item of await items()) text = await tickInText(text, item);
  expect([text.replaceAll("x", " "), (await read(text)).titles]).toEqual([coloured, []]);
});

test.each([
  ["a bare array", (stories) => stories],
  ["stories", (stories) => ({ tags: [{ id: 1 }], stories })],
  ["another name for its tick", (stories) => stories.map(({ passes, ...story }) => ({ ...story, done: passes }))],
  ["features", (features) => ({ features })],
])("a prd.json with %s is read and ticked", async (_, wrap) => {
  const prd = (passes) =>
    `\ufeff${JSON.stringify(
      wrap([
        { description: "Add a cart", steps: ["Sums up"], priority: "low", passes },
        { name: "Login", priority: "High", passes: false },
      ]),
    )}`;
  const plan = await read(prd(false), {}, "prd.json");
  expect(plan.after).toEqual({ Login: [], "Add a cart": ["Login"] });
  expect(plan.prompts[1]).toContain("Sums up");
  expect(await tickInText(prd(false), (await plan.items())[1])).toBe(prd(true));
});

test.each([
  ["## Task 1: Add auto-complete\n\nNow.", 1],
  ["## Task 1: Show a ✓ by paid invoices\n\nNow.", 1],
  ["## Task 1: Hooks\n\n```yaml\nstatus: done\n```", 1],
  ["## Task 1: Orders\n\n- status: pending\n- status: completed", 1],
  ["## Critères de recherche\n\n- [ ] Ajouter le filtre", 1],
  ["## Task 1: Orders ✅\n\nNow.", 0],
  ["## Task 1: Orders - done\n\nNow.", 0],
])("only a mark that stands apart passes work over: %j", async (section, tasks) => {
  const last = section.includes("[ ]") ? "## Fin\n\n- [ ] Publier" : "## Task 2: Release\n\nLast.";
  expect((await read(lines(section, "", last))).titles).toHaveLength(tasks + 1);
});

test.each([
  ["**Phase 1**\n- [ ] a\n\n**Phase 2**\n- [ ] b\n", "PLAN.md", ["a"]],
  ["- [ ] AB-01 Route. Depends on: AB-02\n- [ ] AB-02 Table\n", "PLAN.md", ["AB-02 Table"]],
  [
    JSON.stringify([
      { id: "A", title: "Route", dependencies: ["B", "express"], passes: false },
      { id: "B", title: "Table", passes: false },
    ]),
    "prd.json",
    ["B: Table"],
  ],
])("the order of %j is kept", async (text, file, first) => {
  expect((await read(text, {}, file)).ready).toEqual(first);
});
