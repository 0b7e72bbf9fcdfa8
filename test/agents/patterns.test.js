import { expect, test } from "vitest";
import { OutputParser } from "../../src/agents/parser.ts";

function parse(patterns, lines) {
  const warnings = [];
  const parser = new OutputParser({ like: null, ...patterns }, (warning) => warnings.push(warning));
  return { types: parser.parse(lines, "stdout").map(([{ type }]) => type), warnings };
}

const EXPONENTIAL = "^(a+)+$";
const TRAP = `${"a".repeat(60)}!`;

test("an everyday pattern still decides a very long line", () => {
  const long = "x".repeat(400_000);
  expect(parse({ ignore: ".*heartbeat" }, [long, `${long}heartbeat`])).toEqual({
    types: ["output", "noise"],
    warnings: [],
  });
});

test.each([
  ["ignore", ["output", "noise"]],
  ["progress", ["output", "output"]],
  ["blocked", ["output", "waiting"]],
])("a line on which `%s` is too slow is progress, and the next line is matched as ever", (name, types) => {
  expect(parse({ [name]: EXPONENTIAL }, [TRAP, "aa"])).toEqual({ types, warnings: [expect.stringContaining(name)] });
});

test("a pattern that is slow on every line is given a rest", () => {
  expect(new Set(parse({ progress: EXPONENTIAL }, Array(5000).fill(TRAP)).types)).toEqual(new Set(["output"]));
});
