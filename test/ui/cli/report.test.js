import { expect, test } from "vitest";
import { FAILURES } from "../../../src/contract/failures.ts";
import { NO_USAGE } from "../../../src/contract/usage.ts";
import { reportLines } from "../../../src/ui/cli/report.ts";

const at = (minute) => new Date(Date.UTC(2026, 0, 1, 0, minute)).toISOString();
const LONG = "Rework the importer so that it streams rows and reports each bad one. ".repeat(8);
const loop = { stopped: "done", detail: null, iterations: 40, usage: NO_USAGE, elapsedMs: 1000, warnings: [] };
const STATUS = { intake: "open", halted: false, workers: [], lastLoop: loop };

function task(minute, more) {
  const run = { role: "task", attempt: 1, agent: "claude", outcome: "succeeded", lostMs: 0 };
  return {
    ...{ id: `task-${minute}`, title: `Item ${minute}`, status: "succeeded", reason: null, detail: null },
    ...{ createdAt: at(minute), endedAt: at(minute + 1), summary: null, warnings: [], savedRefs: [], usage: NO_USAGE },
    ...{ branch: `unwedge/${minute}`, target: "main", worktree: null, landed: true, commit: "0123456789abcdef" },
    ...{ changes: { files: 1, insertions: 2, deletions: 3 }, workFinished: false, steps: [] },
    ...{ commits: ["0123456789abcdef"], item: `item-${minute}`, notices: [], verdicts: [], actions: ["retry"] },
    report: { status: "done", notes: [], next: [] },
    runs: [{ ...run, startedAt: at(minute), endedAt: at(minute + 1) }],
    ...more,
  };
}

const opening = (tasks, width = 80) =>
  reportLines({ loop, tasks, earlier: [] }, STATUS, width).join("\n").split("\nTasks: ")[0];

test("a night of 40 tasks fits 80 columns, as plain text, and a warning that they share opens it once", () => {
  const more = { title: LONG, summary: `\x1b[2J${LONG}`, notices: [{ kind: "cost-unknown" }] };
  const tasks = Array.from({ length: 40 }, (_, n) => task(n, more));
  expect(
    reportLines({ loop, tasks, earlier: [] }, STATUS, 80).filter((line) => line.length > 80 || line.includes("\x1b")),
  ).toEqual([]);
  expect(opening(tasks).match(/cost is not known/g)).toHaveLength(1);
  expect(opening(tasks).match(/unwedge explain task-/g)).toHaveLength(40);
});

const FAILED = { status: "failed", reason: "exit", detail: "exit code 1", landed: false };

test("a failure that is settled needs nobody, and says what became of it", () => {
  expect(opening([task(0, FAILED)])).toContain("unwedge retry task-0");
  const tasks = [task(0, { ...FAILED, settled: { how: "taken-again", by: "task-5" } })];
  expect(opening(tasks)).toBe("Nothing needs you.\n");
  expect(reportLines({ loop, tasks, earlier: [] }, STATUS, 200).join("\n")).toContain(
    "Task task-5 has since taken its work on.",
  );
});

test("a failure has the table's advice, and a command for just those actions that the task takes", () => {
  const verdicts = [{ gate: "review", passed: false, detail: "it has no tests" }];
  const text = (actions) => opening([task(0, { ...FAILED, reason: "review", verdicts, actions })], Infinity);
  expect(text(["approve", "retry"])).toContain(FAILURES.review.advice);
  expect(text(["approve", "retry"]).match(/unwedge \w+(?= task-0)/g)).toEqual(["unwedge retry", "unwedge approve"]);
  expect(text(["retry"]).match(/unwedge \w+(?= task-0)/g)).toEqual(["unwedge retry"]);
});

test("work that a person turned down needs nobody, and is not counted as failed", () => {
  const cancelled = { status: "cancelled", reason: "cancelled", landed: false, workFinished: true };
  const tasks = [task(0, { ...cancelled, verdicts: [{ gate: "approval", passed: false, detail: "" }] })];
  expect(reportLines({ loop, tasks, earlier: [] }, STATUS).join("\n")).toMatch(
    /^Nothing needs you.\n\nTasks: 1 cancelled\n/,
  );
});

test("the spend is that of all its tasks, those added after the loop too", () => {
  const tasks = Array.from({ length: 55 }, (_, n) => task(n, { usage: { ...NO_USAGE, costUsd: 0.05 } }));
  expect(reportLines({ loop, tasks, earlier: [] }, STATUS).at(-2)).toContain("$2.75");
});
