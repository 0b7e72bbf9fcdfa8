import { expect, test } from "vitest";
import { parseConfig } from "../../src/settings/parse.ts";
import { formatDuration, parseDuration, parseSize } from "../../src/text/units.ts";

test.each([
  ["budgets:\n  wall: 90\n", /^f:2:9: budgets.wall: expected a duration with a unit/],
  ["concurency: 2\n", /^f:1:1: concurency: unknown key. Did you mean "concurrency"/],
  ["agents:\n  a:\n    like: pi\n    modle: x\n", /^f:4:5: .*Did you mean "model"/],
  ["notify:\n  - webhok: x\n", /^f:2:5: .*Did you mean "webhook"/],
  ["budgets:\n  no_progress: 1s\n", /Did you mean "noProgress"/],
  ["retries: 1\nretries: 2\n", /^f:2:1: "retries" is given twice/],
  ["budgets:\n\twall: 1s\n", /^f:2:1: a tab/],
  ["budgets:\n  wall:\u00a01s\n  cost: 1\n", /^f:2:8: a no-break space/],
  ["- a\n", /^f:1:1: expected settings/],
  ["agents:\n  mine: { model: x }\n", /^f:2:9: agents.mine: expected `command`/],
])("%j is refused with its place", (text, message) => {
  expect(() => parseConfig(text, "f")).toThrow(message);
});

test("line endings, blank lines and empty sections change nothing", () => {
  const clean = { budgets: { wall: "1h", cost: "off" } };
  for (const eol of ["\r\n", "\r", "\n\n"]) {
    expect(
      parseConfig(["budgets:", "  wall: 1h", "  cost: off", "watchdog:", "  # tick: 1s", ""].join(eol), "f"),
    ).toEqual(clean);
  }
});

test("quantities read as people type them", () => {
  expect(["500ms", "90s", "1h30m", "1.5H", "1h 30m"].map(parseDuration)).toEqual([500, 90_000, 5.4e6, 5.4e6, 5.4e6]);
  expect(["1GB", "2 kib", "5m", 12].map(parseSize)).toEqual([1e9, 2048, 5e6, 12]);
  expect([999.6, 59_600, 5.4e6].map(formatDuration)).toEqual(["1s", "1m", "1h30m"]);
  for (const bad of ["5", "-1s", "1y", "", "s"]) expect(() => parseDuration(bad)).toThrow(/with a unit/);
});

test("a glob that YAML would read as an alias is told to use quotes, and a real alias works", () => {
  expect(() => parseConfig("retries: 1\nprotect: **/*.lock\n", "f")).toThrow(/^f:2:10: .*quotes: "\*\*\/\*\.lock"/);
  expect(parseConfig("protect: &paths [a]\nloop:\n  protect: *paths\n", "f").loop.protect).toEqual(["a"]);
});
