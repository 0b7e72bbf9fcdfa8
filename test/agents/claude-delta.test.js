import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { claude } from "../../src/agents/claude.ts";
import { RECORDINGS } from "../support/index.js";

const deltas = readdirSync(join(RECORDINGS, "claude"))
  .flatMap((name) =>
    readFileSync(join(RECORDINGS, "claude", name), "utf8")
      .trim()
      .split("\n"),
  )
  .map((row) => JSON.parse(row).line ?? "")
  .filter((line) => /"(text|thinking|input_json)_delta"/.test(line) && line.includes('"parent_tool_use_id":null'));

const check = (...property) => fc.assert(fc.property(...property), { seed: 7, numRuns: 5000 });
const inFull = (line) => claude.parse(JSON.parse(line));

test("takes each delta that claude really printed, and reads it as the full parser does", () => {
  expect(deltas.length).toBeGreaterThan(50);
  expect(deltas.map(claude.shortcut)).toEqual(deltas.map(inFull));
});

test("reads any text, whatever it takes to escape it", () => {
  const line = JSON.parse(deltas.find((delta) => delta.includes("text_delta")));
  const awkward = fc.constantFrom(...'"\\\n\0\x1b/u{}', "\ud800");
  check(fc.string({ unit: fc.oneof(awkward, fc.string({ unit: "binary", maxLength: 1 })) }), (text) => {
    line.event.delta.text = text;
    expect(claude.shortcut(JSON.stringify(line))).toEqual([{ type: "text", text }]);
  });
});

test("leaves a line to the full parser, unless it is JSON that means the same to both", () => {
  const fields = ["type", "event", "text", "parent_tool_use_id", "other"].map((key) => `,"${key}":"x"`);
  const insert = fc.constantFrom("", ...'"\\,{}0\t', "\\u12", "\\n", ...fields);
  // Counted from the end too, where a field can be added.
  const place = fc.oneof(fc.nat(330), fc.constant(-1));
  check(fc.constantFrom(...deltas), place, fc.nat(2), insert, (delta, at, cut, text) => {
    const line = delta.slice(0, at) + text + delta.slice(at < 0 ? at : at + cut);
    const events = claude.shortcut(line);
    if (events) expect(events).toEqual(inFull(line));
  });
});
