import { expect, test } from "vitest";
import { wrapped } from "../../src/text/wrap.ts";

test("text is broken at spaces, else anywhere, with wide characters counted twice and nothing lost", () => {
  expect(wrapped("one two three\n\n  \x1b[2Jindented", 10)).toEqual(["one two", "three", "", "  indented"]);
  expect(wrapped("abcdefghijkl", 10)).toEqual(["abcdefghij", "kl"]);
  expect(wrapped("  see /a/long/path now", 10, { hard: false })).toEqual(["  see", "  /a/long/path", "  now"]);
  expect(wrapped("漢".repeat(6), 10)).toEqual(["漢".repeat(5), "漢"]);
});
