import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { LineSplitter } from "../../src/agents/lines.ts";
import { BUILT_IN_AGENTS } from "../../src/agents/names.ts";
import { lineParser } from "../../src/agents/parser.ts";
import { modeOf } from "../../src/agents/registry.ts";
import { Transcript } from "../../src/agents/transcript.ts";
import { RECORDINGS } from "../support/index.js";

const check = (numRuns, ...property) => fc.assert(fc.property(...property), { seed: 6, numRuns });

const sizes = fc.array(fc.oneof(fc.integer({ min: 1, max: 4 }), fc.integer({ min: 1, max: 3000 })), { minLength: 1 });
const junk = fc.uint8Array({ maxLength: 30 }).map((bytes) => Buffer.from(bytes));
const anyText = fc.string({ unit: "binary" });

/** Feeds `bytes` through one buffer that is overwritten after each read, as the tail's is. */
function split(bytes, sizes, limit) {
  const splitter = new LineSplitter(limit);
  const lines = [];
  for (let at = 0, n = 0; at < bytes.length; n++) {
    const chunk = Buffer.from(bytes.subarray(at, at + sizes[n % sizes.length]));
    lines.push(...splitter.push(chunk));
    chunk.fill(0);
    at += chunk.length;
  }
  return [...lines, ...splitter.end()];
}

test("the line reader gives the same lines however the bytes are split, and null for those over the limit", () => {
  const piece = fc.oneof(junk, anyText.map(Buffer.from), fc.constantFrom("\n", "\r\n").map(Buffer.from));
  check(1000, fc.array(piece), sizes, fc.integer({ min: 1, max: 60 }), (pieces, sizes, limit) => {
    const bytes = Buffer.concat(pieces);
    const lines = bytes.toString("latin1").match(/[^\n]*\n|[^\n]+/g) ?? [];
    const expected = lines
      .map((line) => Buffer.from(line.replace("\n", ""), "latin1"))
      .map((line) => (line.length > limit ? null : line.toString()));
    expect(split(bytes, sizes, limit)).toEqual(expected);
  });
});

const DIALECTS = BUILT_IN_AGENTS.flatMap((like) => [false, true].map((live) => ({ like, live })));

describe.each(DIALECTS)("$like, live: $live", (dialect) => {
  const { like: agent, live } = dialect;
  const parse = lineParser(dialect);
  const folders = live ? [`two-way/${agent}/`] : [`${agent}/`, `hard/${agent}-`];
  const rows = readdirSync(RECORDINGS, { recursive: true })
    .filter((path) => folders.some((folder) => path.startsWith(folder)))
    .sort()
    .flatMap((path) => readFileSync(join(RECORDINGS, path), "utf8").trim().split("\n"))
    .map((row) => JSON.parse(row));
  const printed = (pipe) => rows.filter(({ stream }) => stream === pipe).map(({ line }) => line);
  // Each kind of line is as likely as any other, however rare in the recordings.
  const kinds = new Map(printed("stdout").map((line) => [JSON.stringify(parse(line, "stdout").map(kindOf)), line]));
  const real = fc.oneof(fc.constantFrom(...kinds.values()), fc.constantFrom(...printed("stdout")));

  test("reads a line with any of its fields replaced, into well-formed events", () => {
    const value = fc.oneof(fc.jsonValue({ maxDepth: 2 }), anyText, fc.constantFrom(null, -1, [null], { toString: 0 }));
    check(1500, real, fc.array(fc.tuple(fc.nat(), value), { minLength: 1, maxLength: 8 }), (line, changes) => {
      const json = JSON.parse(line);
      const fields = fieldsOf(json);
      for (const [n, value] of changes) fields[n % fields.length](value);
      // The adapter is called directly, since the line parser would hide what it throws.
      expectWellFormed(modeOf(dialect).parse(json));
    });
  });

  test("reads any line, on either pipe", () => {
    const spliced = fc
      .tuple(fc.constantFrom(...printed("stdout"), ...printed("stderr")), fc.nat(400), fc.nat(400), anyText)
      .map(([line, from, to, text]) => line.slice(0, from) + text + line.slice(to));
    check(500, fc.oneof(anyText, spliced), fc.constantFrom("stdout", "stderr"), (line, pipe) => {
      expectWellFormed(parse(line, pipe));
    });
  });

  test("gives the same events however the bytes are split, with junk between its lines", () => {
    const meaningful = (lines) => lines.flatMap((line) => parse(line, "stdout")).filter(({ type }) => type !== "noise");
    const accented = real.map((line) => line.replace(/"(text|content|result|delta)":"/g, "$&é漢😀"));
    check(60, fc.array(fc.tuple(junk, accented)), sizes, (pairs, sizes) => {
      const bytes = Buffer.concat(pairs.flatMap(([junk, line]) => [junk, Buffer.from(`\n${line}\r\n`)]));
      expect(meaningful(split(bytes, sizes))).toEqual(meaningful(pairs.map(([, line]) => line)));
    });
  });
});

const kindOf = ({ type, scope, fault }) => [type, scope, fault?.reason];

/** A setter for each field, at any depth. */
function fieldsOf(json) {
  if (typeof json !== "object" || json === null) return [];
  return Object.keys(json).flatMap((key) => [(value) => Reflect.set(json, key, value), ...fieldsOf(json[key])]);
}

const NUMBERS = /Tokens$|^(costUsd|durationMs|resetAt|usedPercent|tasks|bytes)$/;
const FLAGS =
  /^(failed|launched|yields|partial|pending|logged|setsExitCode|endsInResult|summed|rough|startsTurn|handled|resumable|cancelErasesTurn|provisional|historyFollows)$/;
const OBJECTS = /^(usage|before|fault|call|request)$/;
/** These only go back to the agent, or decide on a permission. */
const OPAQUE = /^(wire|refusal|effect)$/;

/** Nothing of an agent's JSON gets into an event unchecked, and the transcript takes every event. */
function expectWellFormed(events) {
  const wrong = (object) =>
    Object.entries(object).flatMap(([key, value]) => {
      if (value === undefined || value === null || OPAQUE.test(key)) return [];
      if (NUMBERS.test(key)) return Number.isFinite(value) && value >= 0 ? [] : [key];
      if (key === "windows") return value.flatMap(wrong);
      if (OBJECTS.test(key) && typeof value === "object") return wrong(value);
      return typeof value === (FLAGS.test(key) ? "boolean" : "string") ? [] : [key];
    });
  expect(events.flatMap(wrong)).toEqual([]);
  expect(new Transcript().write(events)).not.toContain("\x1b");
}
