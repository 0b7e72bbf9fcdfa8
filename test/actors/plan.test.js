import { readFileSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { readPlan, tick } from "../../src/actors/source/plan.ts";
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

const planFile = (text) => sandbox().write("PLAN.md", text);
const open = (file) => readPlan(readFileSync(file, "utf8"), file).filter((item) => !item.checked);

test.each([
  ["clean", PLAN],
  ["with CRLF", PLAN.replaceAll("\n", "\r\n")],
  ["with a byte-order mark", `\ufeff${PLAN}`],
])("a plan %s gives the same tasks, and each tick changes one character", (_, text) => {
  const file = planFile(text);
  const items = open(file);
  expect(items.map((item) => item.prompt)).toEqual([
    "First ✓\nand its second line\n\n- a note",
    "Numbered",
    "Child\n\n(Part of: Parent)",
    "Parent",
    "Quoted",
    "Twice",
    "Twice",
  ]);
  expect(items.filter((item) => item.waits).map((item) => item.text)).toEqual(["Parent"]);
  for (const [done, item] of items.entries()) {
    expect([tick(item), tick(item)]).toEqual([true, false]);
    const now = readFileSync(file, "utf8");
    expect([...now].filter((char, at) => char !== [...text][at])).toEqual(Array(done + 1).fill("x"));
  }
  expect(open(file)).toEqual([]);
});

test("a tick survives edits around and to its item", () => {
  const file = planFile("- [ ] One\n- [ ] Two\n- [ ] Gone\n");
  const [one, two, gone] = open(file);
  writeFileSync(file, "New ünïcode\n\n- [ ] Zero\n- [ ] Two (see notes)\n* [ ] One\n");
  expect([one, two, gone].map((item) => tick(item))).toEqual([true, true, false]);
  expect(readFileSync(file, "utf8")).toBe("New ünïcode\n\n- [ ] Zero\n- [x] Two (see notes)\n* [x] One\n");
});

test.each(["• [ ] Task", "-[ ] Task", "- [] Task", "- [ ]Task", "[ ] Task"])(
  "%j is refused, not silently skipped",
  (line) => {
    expect(() => readPlan(`- [ ] Fine\n\n${line}\n`, "PLAN.md")).toThrow(/PLAN.md:3 looks like a task/);
  },
);
