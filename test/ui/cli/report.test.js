import { expect, test } from "vitest";
import { NO_USAGE } from "../../../src/contract/usage.ts";
import { reportLines } from "../../../src/ui/cli/report.ts";

const at = (minute) => new Date(Date.UTC(2026, 0, 1, 0, minute)).toISOString();
const LONG = "Rework the importer so that it streams rows and reports each bad one. ".repeat(8);
const loop = { stopped: "done", detail: null, iterations: 40, usage: NO_USAGE, elapsedMs: 1000, warnings: [] };

function task(minute, more) {
  const run = { role: "task", attempt: 1, agent: "claude", outcome: "succeeded", lostMs: 0 };
  return {
    ...{ id: `task-${minute}`, title: `Item ${minute}`, status: "succeeded", reason: null, detail: null },
    ...{ createdAt: at(minute), endedAt: at(minute + 1), summary: null, warnings: [], savedRefs: [], usage: NO_USAGE },
    ...{ branch: `unwedge/${minute}`, target: "main", worktree: null, landed: true, commit: "0123456789abcdef" },
    ...{ changes: { files: 1, insertions: 2, deletions: 3 }, workFinished: false, steps: [] },
    runs: [{ ...run, startedAt: at(minute), endedAt: at(minute + 1) }],
    ...more,
  };
}

const opening = (tasks) => reportLines({ loop, tasks }, "open", 80).join("\n").split("\nTasks: ")[0];

test("a night of 40 tasks fits 80 columns, as plain text, and a warning that they share opens it once", () => {
  const more = { title: LONG, summary: `\x1b[2J${LONG}`, warnings: ["Its cost is not known"] };
  const tasks = Array.from({ length: 40 }, (_, n) => task(n, more));
  expect(reportLines({ loop, tasks }, "open", 80).filter((line) => line.length > 80 || line.includes("\x1b"))).toEqual(
    [],
  );
  expect(opening(tasks).match(/cost is not known/g)).toHaveLength(1);
  expect(opening(tasks).match(/unwedge explain task-/g)).toHaveLength(40);
});

test("a failed item is not offered for a retry once a later task has taken it", () => {
  const failed = task(0, { status: "failed", reason: "exit", detail: "exit code 1", landed: false });
  expect(opening([failed, task(5)])).toContain("unwedge retry task-0");
  expect(opening([failed, task(5, { title: failed.title })])).toBe("Nothing needs you.\n");
});
