import { mkdirSync, readFileSync, truncateSync } from "node:fs";
import { expect, test } from "vitest";
import { withStep } from "../../src/machines/worker/channel.ts";
import { RunFiles } from "../../src/os/run-files.ts";
import { writeLines } from "../../src/process/stdin.ts";
import { sandbox } from "../support/index.js";

test("writing stored lines again completes one that was torn at any byte, and repeats none", () => {
  const files = new RunFiles(sandbox().base, "run");
  mkdirSync(files.dir, { recursive: true });
  const empty = { unwritten: [], bytes: 0, asked: [], closedMs: null };
  const { unwritten, bytes } = withStep(empty, { conversation: { requests: [] }, lines: ['"é"', '"日本"'] }, 0);
  writeLines(files, unwritten, {}, "create");
  for (let size = 0; size <= bytes; size++) {
    truncateSync(files.path("stdin"), size);
    writeLines(files, unwritten, {});
    expect(readFileSync(files.path("stdin"), "utf8")).toBe('"é"\n"日本"\n');
  }
  files.removeInput();
  expect(() => writeLines(files, unwritten, {})).toThrow("ENOENT");
});
