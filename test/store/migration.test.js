import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import Sqlite from "libsql";
import { expect, onTestFinished, test } from "vitest";
import { NO_USAGE } from "../../src/contract/usage.ts";
import { newProgress } from "../../src/machines/worker/progress.ts";
import { FORMAT_1 } from "../../src/store/migrations/format-1.ts";
import { MIGRATIONS } from "../../src/store/migrations/index.ts";
import { Store } from "../../src/store/store.ts";
import { WORKTREE } from "../machines/support/facts.js";
import { endings, rolesOf, startWorld } from "../machines/support/stories.js";

const FIXTURE = fileURLToPath(new URL("../fixtures/state-1/state", import.meta.url));
const TABLES = ["tasks", "requests", "runs", "journal", "notes", "totals"];

function copyOf(source) {
  const dir = mkdtempSync(join(tmpdir(), "uw-"));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  cpSync(source, dir, { recursive: true });
  return dir;
}

function withSqlite(dir, use) {
  const sqlite = new Sqlite(join(dir, "unwedge.db"));
  try {
    return use(sqlite);
  } finally {
    sqlite.close();
  }
}

function contentOf(dir) {
  return withSqlite(dir, (sqlite) => ({
    format: sqlite.prepare("PRAGMA user_version").all()[0].user_version,
    ...Object.fromEntries(TABLES.map((table) => [table, sqlite.prepare(`SELECT * FROM ${table}`).all()])),
  }));
}

function migrated(dir) {
  new Store(dir).db.close();
  return contentOf(dir);
}

test("every row of format 1 is kept, and each run has all the fields of a new one", () => {
  const dir = copyOf(FIXTURE);
  const [before, after] = [contentOf(dir), migrated(dir)];
  expect([before.format, after.format]).toEqual([1, MIGRATIONS.length]);
  expect([after.journal, after.totals]).toEqual([before.journal, before.totals]);
  const parsed = (rows, column, ...changed) =>
    rows.map((row) => {
      const json = JSON.parse(row[column]);
      for (const key of changed) delete json?.[key];
      return { ...row, [column]: json };
    });
  expect(parsed(after.requests, "body")).toMatchObject(parsed(before.requests, "body"));
  expect(parsed(after.tasks, "facts")).toMatchObject(parsed(before.tasks, "facts", "step", "before", "ending"));
  expect(parsed(after.runs, "facts")).toMatchObject(parsed(before.runs, "facts", "progress"));
  for (const { facts } of parsed(after.runs, "facts"))
    expect(Object.keys(facts.progress)).toEqual(expect.arrayContaining(Object.keys(newProgress(NO_USAGE))));
});

test("a migration that is cut short changes nothing, and the next one is whole", () => {
  const dir = copyOf(FIXTURE);
  const before = contentOf(dir);
  // The driver's note is rewritten last.
  const trap = "CREATE TRIGGER trap BEFORE UPDATE OF body ON notes BEGIN SELECT RAISE(FAIL, 'cut short'); END";
  withSqlite(dir, (sqlite) => sqlite.exec(trap));
  expect(() => new Store(dir)).toThrow("cut short");

  // Its transaction is still open, so a copy of the files is what a crash at that point leaves.
  const left = copyOf(dir);
  expect(contentOf(left)).toEqual(before);
  withSqlite(left, (sqlite) => sqlite.exec("DROP TRIGGER trap"));
  expect(migrated(left)).toEqual(migrated(copyOf(FIXTURE)));
});

const SUCCEEDED = { status: "succeeded", reason: null, detail: null };
const FAILED = { status: "failed", reason: "exit", detail: "exit code 1" };
const CANCELLED = { status: "cancelled", reason: "cancelled", detail: "taken over" };
const REQUEST = {
  ...{ agent: "claude", prompt: "Work.", verify: "check", land: "merge", retries: 0 },
  hooks: { setup: "install", afterSuccess: "cheer", afterFailure: "mourn" },
};

/** Writes a database of format 1 with one running task. */
function writeFormat1(dir, saved) {
  const lease = { taskId: "a", lane: "claude", token: "token", durationMs: null, renewedAt: 0, earlier: [] };
  const facts = {
    ...{ iteration: 1, attempt: 1, retriesUsed: 0, agent: "claude", workspace: WORKTREE, setUp: true, runId: null },
    ...{ attemptRunId: "first", spent: { ms: 0, usage: NO_USAGE }, session: null, note: null, retryAt: 0 },
    ...{ before: null, stop: null, ending: null, landed: false, savedRefs: [], ...saved },
  };
  withSqlite(dir, (sqlite) => {
    sqlite.exec(`PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; ${FORMAT_1}; PRAGMA user_version = 1`);
    const columns = "id, status, title, agent, lane, priority, created_at, lease, facts";
    sqlite
      .prepare(`INSERT INTO tasks (${columns}) VALUES ('a', 'running', 'a', 'claude', 'claude', 0, 0, ?, ?)`)
      .run([JSON.stringify(lease), JSON.stringify(facts)]);
    sqlite.prepare("INSERT INTO requests VALUES ('a', ?)").run([JSON.stringify(REQUEST)]);
  });
}

test.each([
  ["preflight", { setUp: false, attemptRunId: null }, "setup task verify afterSuccess", "succeeded", true],
  ["setup", { setUp: false, attemptRunId: null }, "setup task verify afterSuccess", "succeeded", true],
  ["task", {}, "task verify afterSuccess", "succeeded", true],
  ["verify", { ending: SUCCEEDED }, "verify afterSuccess", "succeeded", true],
  ["land", { ending: SUCCEEDED }, "verify afterSuccess", "succeeded", true],
  ["reverify", { ending: SUCCEEDED }, "verify afterSuccess", "succeeded", true],
  ["review", { ending: FAILED }, "afterFailure", "exit", false],
  ["backoff", { ending: FAILED }, "task verify afterSuccess", "succeeded", true],
  ["held", { ending: CANCELLED }, "", "cancelled", false],
  ["hook", { ending: SUCCEEDED, landed: true }, "afterSuccess", "succeeded", false],
  ["closing", { ending: SUCCEEDED, landed: true }, "", "succeeded", false],
])("a task that format 1 had at its step %s goes on from there", async (step, facts, roles, ending, lands) => {
  const world = await startWorld({ writeState: (dir) => writeFormat1(dir, { step, ...facts }) });
  await world.until(world.allEnded);
  expect([rolesOf(world, "a").join(" "), endings(world), world.target]).toEqual([roles, [ending], lands ? ["a"] : []]);
});
