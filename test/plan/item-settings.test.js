import { describe, expect, test } from "vitest";
import { tickInText } from "../../src/plan/plan.ts";
import { withSettingsOf } from "../../src/plan/restore-settings.ts";
import { lines, read } from "./support.js";

const settingsOf = async (text) => Object.values((await read(text)).settings);

test.each([
  "  verify: make a",
  "  - verify: `make a`",
  "\n  `verify: make a`",
  "  * **verify:** ``make a``",
  "  - `verify:` make a",
  "  1. **Verify**: `make a`",
])("%j is an item's check", async (line) => {
  expect(await settingsOf(lines("- [ ] a", line, "- [ ] b"))).toEqual([{ verify: ["make a"] }, { verify: [] }]);
});

test("a section and a story have settings too", async () => {
  const expected = [{ verify: ["a", "b"], agent: "pi", model: "m" }];
  expect(
    await settingsOf(lines("## Task 1", "agent: pi", "model: m", "- [ ] x", "  verify: a", "### More", "verify: b")),
  ).toEqual(expected);
  expect(await settingsOf('[{"title": "x", "passes": false, "verify": "a", "agent": "pi"}]')).toEqual([
    { verify: ["a"], agent: "pi" },
  ]);
});

test("notes and code are no settings, and what may have been meant as one is said", async () => {
  const { settings, skipped } = await read(
    lines(
      "model: m",
      "- [ ] a",
      "  - Verify: the page loads",
      "  - Model: User",
      "  - Model: a user",
      "  ```",
      "  agent: x",
      "  ```",
    ),
  );
  expect(settings).toEqual({ a: { verify: [] } });
  expect(skipped.join("\n")).toMatch(
    /^1: it is a setting, but of no task.*\n3: .*"verify:".*\n4: .*"model:" in lower case$/,
  );
});

describe("an agent's edit changes no setting", () => {
  const PLAN = lines(
    "- [ ] a",
    "  verify: make a",
    "- [ ] b",
    "  - agent: pi",
    "  - verify: make b",
    "- [ ] c",
    "  ```",
    "  verify: hidden",
    "  ```",
  );
  const STORIES = '[{"title": "a", "verify": "make a", "passes": false}, {"title": "b", "passes": false}]';
  const PROSE = lines("## Task 1", "verify: make a", "## Task 2", "", "    verify: hidden");

  test.each([
    ["changed", PLAN, (text) => text.replace("make a", "true").replace("make b", "true").replace("pi", "codex")],
    ["removed", PLAN, (text) => text.replace(/.*(make|pi).*\n/g, "")],
    ["added", PLAN, (text) => text.replace("[ ] c", "[ ] c\n  model: big\n  - Verify: `true`")],
    ["reworded and removed", PLAN, (text) => text.replace(/\[ \] b.*make b/s, "[ ] other")],
    ["taken out of a code block", PLAN, (text) => text.replaceAll("  ```\n", "")],
    ["put in a comment", PLAN, (text) => text.replace("  - verify: make b", "  <!--\n  - verify: make b\n  -->")],
    [
      "moved to another item",
      PLAN,
      (text) => text.replace("  - verify: make b\n- [ ] c", "- [ ] c\n  - verify: make b"),
    ],
    ["in a story", STORIES, (text) => text.replace("make a", "true").replace('"b",', '"b", "agent": "pi",')],
    ["removed from a story", STORIES, (text) => text.replace('"verify": "make a", ', "")],
    ["in prose", PROSE, (text) => text.replace("verify: make a", "Text.").replace("    verify", "verify")],
  ])("%s", async (_, trusted, edit) => {
    for (const text of [trusted, trusted.replaceAll("\n", "\r\n")]) {
      const restored = await withSettingsOf(edit(trusted).replaceAll("\n", text === trusted ? "\n" : "\r\n"), text);
      expect(await settingsOf(restored)).toEqual(await settingsOf(text));
      expect(await withSettingsOf(restored, text)).toBe(restored);
    }
  });

  test("its other edits stay, its line is kept as a proposal, and its item can still be ticked", async () => {
    const restored = await withSettingsOf(`${PLAN.replace("make a", "true")}- [ ] new\n  - verify: x\n`, PLAN);
    expect(restored).toBe(
      `${PLAN.replace("make a", "make a\n  (proposed) verify: true")}- [ ] new\n  - (proposed) verify: x\n`,
    );
    expect((await read(restored)).skipped).toEqual([
      expect.stringMatching(/^3: .*not in force/),
      expect.stringMatching(/^12: /),
    ]);
    expect(await tickInText(restored, (await (await read(PLAN)).items())[0])).toMatch(/^- \[x\] a/);
  });
});

test.each([
  ["verify: `test -s CHANGES`.", "test -s CHANGES"],
  ["_verify_ : `npm test` (must pass)", "npm test"],
  ["verify: `a || b` and `c`", "(a || b) && (c)"],
])("the command of %j is %j", async (line, command) => {
  expect((await read(lines("- [ ] a", `  - ${line}`))).settings.a.verify).toEqual([command]);
});

test("a check that is not on its line, or not one string, is said to be none", async () => {
  const story = JSON.stringify([{ title: "a", verify: ["npm test"], passes: false }]);
  const plans = [await read(lines("- [ ] a", "  - verify:", "    - `npm test`")), await read(story, {}, "prd.json")];
  for (const { skipped } of plans) expect(skipped).toEqual([expect.stringContaining("it sets no check")]);
});
