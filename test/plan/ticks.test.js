import { readFileSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { isDone } from "../../src/plan/model.ts";
import { itemOf, readPlan, tick, tickInText, withTicksOf } from "../../src/plan/plan.ts";
import { sandbox } from "../support/index.js";

const PLAN = `# Plän

- [ ] First ✓
  and its second line

  - a note
* [X] Done
1. [ ] Numbered
2) [ ] Parent
   + [ ] Child

> - [ ] Quoted

\`\`\`
- [ ] In a fence
\`\`\`

<!--
- [ ] In a comment
-->

    - [ ] In indented code

- [ ](https://example.com) is a link
- [ ] Twice
- [ ] Twice
`;

const planFile = (text, name = "PLAN.md") => sandbox().write(name, text);
const textOf = (file) => readFileSync(file, "utf8");
const openTasks = async (text) => (await readPlan(text, "")).tasks.filter(({ entry }) => !isDone(text, entry));
const openItems = async (text, file = "") =>
  Promise.all((await openTasks(text)).map(({ entry }) => itemOf(text, file, entry)));

test.each([
  ["clean", PLAN],
  ["with CRLF", PLAN.replaceAll("\n", "\r\n")],
  ["with a byte-order mark", `\ufeff${PLAN}`],
])("a plan %s gives a command the same text, and each tick changes one character", async (_, text) => {
  const file = planFile(text);
  expect((await openTasks(text)).map((task) => task.stdin(text))).toEqual([
    "First ✓\nand its second line\n\n- a note",
    "Numbered",
    "Child\n\n(Part of: Parent)",
    "Parent",
    "Quoted",
    "Twice",
    "Twice",
  ]);
  for (const [done, item] of (await openItems(text, file)).entries()) {
    expect([await tick(item), await tick(item)]).toEqual([true, false]);
    expect([...textOf(file)].filter((char, at) => char !== [...text][at])).toEqual(Array(done + 1).fill("x"));
  }
  expect(await openTasks(textOf(file))).toEqual([]);
});

test("a tick survives edits around its item, but not one that asks for more", async () => {
  const file = planFile("- [ ] One\n- [ ] Two\n- [ ] Three\n- [ ] Four\n- [ ] Gone\n");
  const items = await openItems(textOf(file), file);
  const edited = (mark) =>
    `New ünïcode\n\n- [ ] Zero\n- [${mark}] Two (done)\n* [${mark}] One\n- [ ] Three and more\n- [ ] Four\n  - and more\n`;
  writeFileSync(file, edited(" "));
  expect(await Promise.all(items.map((item) => tick(item)))).toEqual([true, true, false, false, false]);
  expect(textOf(file)).toBe(edited("x"));
});

test("a tick finds its item in a file that is saved while it is parsed", async () => {
  const file = planFile("- [ ] Early\n");
  const [item] = await openItems(textOf(file), file);
  const ticked = tick(item);
  writeFileSync(file, "# A new title\n- [ ] Early\n");
  expect([await ticked, textOf(file)]).toEqual([true, "# A new title\n- [x] Early\n"]);
});

test("an agent's own note on its item does not cost the tick", async () => {
  const before = "- [ ] One\n";
  expect(await tickInText("- [ ] One, see a.js\n", (await openItems(before))[0], true, before)).toBe(
    "- [x] One, see a.js\n",
  );
});

test("an item that the last release stored is still ticked", async () => {
  const item = { file: "", text: "Same", occurrence: 0, isPrefix: false };
  expect(await tickInText("## Task 1\n- [ ] Same\n  - [ ] Same\n", item)).toBe("## Task 1\n- [ ] Same\n  - [x] Same\n");
  expect(await tickInText("- [ ] Same (see notes)\n", item)).toBe("- [x] Same (see notes)\n");
});

test("all of a section's boxes are ticked, and a failure unticks only those that were open", async () => {
  const plan = (mark) => `## Task 1: É\n- [x] a\n- [${mark}] ü\n- [ ]* c\n- [${mark}] d\n## Task 2\n- [ ] a\n`;
  const file = planFile(plan(" "));
  const [item] = await openItems(plan(" "), file);
  expect([await tick(item), textOf(file)]).toEqual([true, plan("x")]);
  expect([await tick(item, false), textOf(file)]).toEqual([true, plan(" ")]);
});

test("a story's tick changes its `passes`, and nothing else", async () => {
  const prd = (passes) =>
    `{"passes": false,\r\n "userStories": [\r\n\t{"title": "\\"passes\\": false", "more": {"passes": false}, "passes":  ${passes}},\r\n\t{"passes": false, "title": "b"}]}`;
  const file = planFile(prd(false), "prd.json");
  await tick((await openItems(prd(false), file))[0]);
  expect(textOf(file)).toBe(prd(true));
  expect(await withTicksOf(prd(true), prd(false))).toBe(prd(false));
});

test("ticks are carried over to an edited plan", async () => {
  expect(await withTicksOf("- [x] New\n- [x] One (mine)\n- [ ] Two\n", "- [ ] One\n- [x] Two\n")).toBe(
    "- [x] New\n- [ ] One (mine)\n- [x] Two\n",
  );
});
