import { readFileSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { isDone } from "../../src/plan/model.ts";
import { itemOf, readPlan, tick, tickInText, withTicksOf } from "../../src/plan/plan.ts";
import { atOnce } from "../../src/plan/steps.ts";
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
const openTasks = (text) => atOnce(readPlan(text, "")).tasks.filter(({ entry }) => !isDone(text, entry));
const openItems = (text, file = "") => openTasks(text).map(({ entry }) => itemOf(text, file, entry));

test.each([
  ["clean", PLAN],
  ["with CRLF", PLAN.replaceAll("\n", "\r\n")],
  ["with a byte-order mark", `\ufeff${PLAN}`],
])("a plan %s gives a command the same text, and each tick changes one character", (_, text) => {
  const file = planFile(text);
  expect(openTasks(text).map((task) => task.stdin(text))).toEqual([
    "First ✓\nand its second line\n\n- a note",
    "Numbered",
    "Child\n\n(Part of: Parent)",
    "Parent",
    "Quoted",
    "Twice",
    "Twice",
  ]);
  for (const [done, item] of openItems(text, file).entries()) {
    expect([tick(item), tick(item)]).toEqual([true, false]);
    expect([...textOf(file)].filter((char, at) => char !== [...text][at])).toEqual(Array(done + 1).fill("x"));
  }
  expect(openTasks(textOf(file))).toEqual([]);
});

test("a tick survives edits around its item, but not one that asks for more", () => {
  const file = planFile("- [ ] One\n- [ ] Two\n- [ ] Three\n- [ ] Four\n- [ ] Gone\n");
  const items = openItems(textOf(file), file);
  const edited = (mark) =>
    `New ünïcode\n\n- [ ] Zero\n- [${mark}] Two (done)\n* [${mark}] One\n- [ ] Three and more\n- [ ] Four\n  - and more\n`;
  writeFileSync(file, edited(" "));
  expect(items.map((item) => tick(item))).toEqual([true, true, false, false, false]);
  expect(textOf(file)).toBe(edited("x"));
});

test("an agent's own note on its item does not cost the tick", () => {
  const before = "- [ ] One\n";
  expect(tickInText("- [ ] One, see a.js\n", openItems(before)[0], true, before)).toBe("- [x] One, see a.js\n");
});

test("an item that the last release stored is still ticked", () => {
  const item = { file: "", text: "Same", occurrence: 0, isPrefix: false };
  expect(tickInText("## Task 1\n- [ ] Same\n  - [ ] Same\n", item)).toBe("## Task 1\n- [ ] Same\n  - [x] Same\n");
  expect(tickInText("- [ ] Same (see notes)\n", item)).toBe("- [x] Same (see notes)\n");
});

test("all of a section's boxes are ticked, and a failure unticks only those that were open", () => {
  const plan = (mark) => `## Task 1: É\n- [x] a\n- [${mark}] ü\n- [ ]* c\n- [${mark}] d\n## Task 2\n- [ ] a\n`;
  const file = planFile(plan(" "));
  const [item] = openItems(plan(" "), file);
  expect([tick(item), textOf(file)]).toEqual([true, plan("x")]);
  expect([tick(item, false), textOf(file)]).toEqual([true, plan(" ")]);
});

test("a story's tick changes its `passes`, and nothing else", () => {
  const prd = (passes) =>
    `{"passes": false,\r\n "userStories": [\r\n\t{"title": "\\"passes\\": false", "more": {"passes": false}, "passes":  ${passes}},\r\n\t{"passes": false, "title": "b"}]}`;
  const file = planFile(prd(false), "prd.json");
  tick(openItems(prd(false), file)[0]);
  expect(textOf(file)).toBe(prd(true));
  expect(withTicksOf(prd(true), prd(false))).toBe(prd(false));
});

test("ticks are carried over to an edited plan", () => {
  expect(withTicksOf("- [x] New\n- [x] One (mine)\n- [ ] Two\n", "- [ ] One\n- [x] Two\n")).toBe(
    "- [x] New\n- [ ] One (mine)\n- [x] Two\n",
  );
});
