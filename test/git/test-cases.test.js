import { expect, test } from "vitest";
import { weakenedTests } from "../../src/git/test-cases.ts";

const ADDS = `test("adds up", () => {\n  expect(total([1, 2])).toBe(3);\n  expect(total([])).toBe(0);\n});\n`;
const ROUNDS = `test("rounds to cents", async () => {\n  assert.equal(price(0.333), "0.33");\n});\n`;
const OTHER = `test("greets a visitor", () => {\n  expect(greeting("Ann")).toContain("Hello");\n});\n`;
const JS = `describe("shop", () => {\n${ADDS}${ROUNDS}});\n`;
const PYTHON =
  "import pytest\n\ndef test_adds():\n    assert total([1, 2]) == 3\n\ndef test_rounds():\n    assert price(1) == 1\n";
const GO = `func TestAdds(t *testing.T) {\n\tif total() != 3 {\n\t\tt.Fatal("wrong")\n\t}\n}\n`;
const CLASS = "class TestShop:\n    def test_adds(self):\n        assert total([1, 2]) == 3\n";
const ROW = '  ["a, b]", { n: 2 }],\n';
const TABLE = `test.each([\n  ["a", { n: 1 }],\n${ROW}])("counts %s", (text, n) => {\n  expect(count(text)).toEqual(n);\n});\n`;
const PARAMETERS = '@pytest.mark.parametrize("n", [1, 2, -1])\ndef test_price(n):\n    assert price(n) == n\n';
const GO_TABLE = GO.replace("\tif", "\ttests := []struct{ n int }{\n\t\t{1},\n\t\t{-1},\n\t}\n\tif");

function found(before, ...after) {
  const files = (texts) => texts.map((text, at) => ({ path: `file${at}`, text }));
  return weakenedTests(files([before]), files(after)).map(({ how, name }) => `${how} ${name}`.trim());
}

test.each([
  ["deleted", JS, ADDS, "", "deleted adds up"],
  ["replaced by an unrelated one", JS, ADDS, OTHER, "deleted adds up"],
  ["commented out", JS, ADDS, `/*\n${ADDS}*/\n`, "deleted adds up"],
  ["skipped", JS, 'test("adds', 'test.skip("adds', "skipped adds up"],
  ["skipped by an option", JS, 'up", ', 'up", { skip: true }, ', "skipped adds up"],
  ["skipped with its group", JS, "describe(", "describe.skip(", "skipped"],
  ["left out by another's only", JS, 'test("rounds', 'test.only("rounds', "skipped rounds to cents"],
  ["left at once", JS, "() => {\n  expect", "() => {\n  return;\n  expect", "skipped adds up"],
  ["short of an assertion", JS, "  expect(total([])).toBe(0);\n", "", "emptied adds up"],
  ["made always true", JS, 'assert.equal(price(0.333), "0.33")', "assert.ok(true)", "emptied rounds to cents"],
  ["marked, in Python", PYTHON, "def test_rounds", "@pytest.mark.xfail\ndef test_rounds", "skipped test_rounds"],
  [
    "always skipped, in Python",
    PYTHON,
    "def test_rounds",
    "@mark.skipif(True)\ndef test_rounds",
    "skipped test_rounds",
  ],
  [
    "skipped unless asked for",
    PYTHON,
    "def test_rounds",
    "@mark.skipif(not SLOW)\ndef test_rounds",
    "skipped test_rounds",
  ],
  [
    "left if it would fail",
    JS,
    "  assert.equal",
    "  if (!price(1)) return;\n  assert.equal",
    "skipped rounds to cents",
  ],
  ["caught", PYTHON, "assert price(1) == 1", "try: assert price(1) == 1\n    except: pass", "skipped test_rounds"],
  ["emptied, in Python", PYTHON, "assert price(1) == 1", "pass", "emptied test_rounds"],
  ["in a class that is no longer collected", CLASS, "TestShop", "Shop", "skipped test_adds"],
  ["content with any value", JS, "toBe(3)", "toBeDefined()", "loosened adds up"],
  ["content with any truthy value", JS, 'equal(price(0.333), "0.33")', "ok(price(0.333))", "loosened rounds to cents"],
  ["content with any value, in Python", PYTHON, "== 3", "is not None", "loosened test_adds"],
  ...[">= 3", "!= 0", "== 3 or True", ""].map((now) => [
    `${now || "bare"}, in Python`,
    PYTHON,
    " == 3",
    ` ${now}`.trimEnd(),
    "loosened test_adds",
  ]),
  ["about a type alone", JS, "equal(price", "equal(typeof price", "loosened rounds to cents"],
  ...[
    "INPUTS: list[int] = [1, 2]\n@pytest.mark.parametrize('n', INPUTS)",
    "@pytest.mark.parametrize(['n'], (1, 2))",
    "[1, 2].forEach((n) => {",
    "const inputs = [1, 2];\nfor (const n of inputs) {",
  ].map((table) => [`short of a row in ${table}`, table, ", 2", "", "loosened"]),
  ["short of a row", TABLE, ROW, "", "loosened"],
  ["short of a parameter", PARAMETERS, ", -1", "", "loosened"],
  ["short of a row, in Go", GO_TABLE, "\t\t{-1},\n", "", "loosened"],
  ["skipped, in Go", GO, "\tif", '\tt.Skip("later")\n\tif', "skipped TestAdds"],
])("a test that is %s is weakened", (_, text, old, now, expected) => {
  expect(found(text, text.replace(old, now))).toEqual([expected]);
  expect(found(text.replaceAll("\n", "\r\n"), text.replace(old, now))).toEqual([expected]);
});

test.each([
  ["added to", JS.replace(ROUNDS, ROUNDS + OTHER)],
  ["skipped on one platform", JS.replace('test("adds', 'test.skipIf(isWindows)("adds')],
  ["given a new value", JS.replace("toBe(3)", "toBe(4)")],
  ["renamed, with a new value", JS.replace("adds up", "adds up with tax").replace("toBe(3)", "toBe(4)")],
  ["put in another order", JS.replace(ADDS + ROUNDS, ROUNDS + ADDS)],
  ["moved to another file", JS.replace(ADDS, ""), ADDS],
])("tests that are %s are not", (_, ...after) => {
  expect(found(JS, ...after)).toEqual([]);
});

test.each([
  ["a row is changed", TABLE, TABLE.replace("{ n: 2 }", "3")],
  ["a row is added", TABLE, TABLE.replace(ROW, ROW + ROW)],
  ["its table moves", TABLE, "", TABLE],
  ["a row becomes a test", TABLE, `${TABLE.replace(ROW, "")}test("b", () => expect(count("a, b]")).toBe(3));`],
  ["it expects a shorter list", "const wanted = [1, 2];", "const wanted = [1];"],
  ["it expects None", PYTHON, PYTHON.replace("== 3", "is None")],
])("a test is not weakened if %s", (_, before, ...after) => {
  expect(found(before, ...after)).toEqual([]);
});

test("a new table does not make up for a row of another", () => {
  expect(found(TABLE, TABLE.replace(ROW, ""), PARAMETERS)).toEqual(["loosened"]);
});
