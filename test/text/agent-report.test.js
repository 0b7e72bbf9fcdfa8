import { describe, expect, test } from "vitest";
import { askForReport, readReply } from "../../src/text/agent-report.ts";

describe("the status", () => {
  test.each([
    ["STATUS: done", "done", ""],
    ["status: Done.", "done", ""],
    ["\ufeffWorks.\r\n\r\nSTATUS: partial\r\nJSON is left.\r\n", "partial", "JSON is left."],
    ["**STATUS: partial** JSON is left.", "partial", "JSON is left."],
    ["**STATUS: partial - JSON is left.**", "partial", "JSON is left."],
    ["**Status:** blocked — which key?", "blocked", "which key?"],
    ["- **STATUS**: `blocked`\n  Which key?\nNOTE: it is late", "blocked", "Which key?"],
    ["1. `STATUS: done`", "done", ""],
    ["## ✅ STATUS: done", "done", ""],
    ["CSV works. STATUS: partial, `toJson` is left", "partial", "`toJson` is left"],
    ["STATUS: partially done: JSON is left", "partial", "JSON is left"],
    ["STATUS: not done", "partial", ""],
    ["STATUS: done\nOn second thought, no.\nSTATUS: partial", "partial", ""],
    ["STATUS: partial\n```\nSTATUS: done\n```", "partial", "```\nSTATUS: done\n```"],
    ["STATUS: partial\n\n    STATUS: done", "partial", "STATUS: done"],
    ["the end of a block that was cut\n```\nSTATUS: partial", "partial", ""],
    ["~~~text\n```\nSTATUS: done\n~~~", null, ""],
    ["STATUS: done | partial | blocked", null, ""],
    ["Status: 404, and `status: done` is its next state.", null, ""],
    ["STATUS: doner", null, ""],
    ["All done.", null, ""],
    ["STATUS: done (partial) - no tests were run", "partial", "no tests were run"],
    ["STATUS: in progress", "partial", ""],
    ["STATUS: needs input - which key?", "blocked", "which key?"],
    ["STATUS: partial\n- CSV\n  - Status: done", "partial", "- CSV\n  - Status: done"],
    ["STATUS: blocked\n> status: completed", "blocked", "> status: completed"],
    ["STATUS: blocked\n1. Euros\n   Note: it cannot be undone", "blocked", "1. Euros\n   Note: it cannot be undone"],
    ["## Status\n\nPartial: JSON is left", "partial", "JSON is left"],
    ["CSV works. Final status: partial. JSON is left", "partial", "JSON is left"],
    ['"STATUS: partial" JSON is left', "partial", "JSON is left"],
    ["| STATUS | blocked |", "blocked", ""],
    ["## Status\nFailed tests are mended.\n\nSTATUS: done", "done", ""],
    ["## Status\nDone", null, ""],
  ])("of %j is %s", (message, status, detail) => {
    expect(readReply(message)).toMatchObject({ status, detail });
  });

  test.each([true, false])("is not given by repeating the request for it", (repeats) => {
    expect(readReply(askForReport(repeats))).toMatchObject({ status: null, subject: null, notes: [], next: [] });
  });
});

test("the subject, notes and proposals are taken out of the prose", () => {
  const message = `Added the export.

- **COMMIT:** \`feat: export as CSV\`
- Note: the tests need \`TZ=UTC\`
- \`NOTE: __init__.py is generated\`
NOTE: none
**NEXT:**
- delete the old importer
- speed up \`parse\`

STATUS: done`;
  expect(readReply(message)).toEqual({
    status: "done",
    detail: "",
    subject: "feat: export as CSV",
    notes: ["the tests need `TZ=UTC`", "__init__.py is generated"],
    next: ["delete the old importer", "speed up `parse`"],
    prose: "Added the export.",
  });
});

test("a note may go on over several lines, and a commit's id is no subject", () => {
  const message = "- Commit: `a1b2c3d`\nNOTE: the tests need\n  TZ=UTC\nNOTES: to run them:\n- start redis\n\nThanks.";
  expect(readReply(message)).toMatchObject({
    subject: null,
    notes: ["the tests need TZ=UTC", "to run them: - start redis"],
    prose: "- Commit: `a1b2c3d`\n\nThanks.",
  });
});
