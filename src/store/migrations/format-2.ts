// Format 2 stores each task's settings, and names a task's resume point by the id of a state.

import type Sqlite from "libsql";
import { upgradeRun } from "./format-2-runs.ts";
import { rewrite } from "./rewrite.ts";

const TABLES = `
  -- The layers of settings under the request, from when it was given; and every setting, from when it was claimed.
  CREATE TABLE settings (task_id TEXT PRIMARY KEY, defaults TEXT, job TEXT);
  CREATE INDEX settings_missing ON settings (task_id) WHERE defaults IS NULL;
  CREATE TRIGGER settings_removed AFTER DELETE ON tasks BEGIN DELETE FROM settings WHERE task_id = old.id; END;
  INSERT INTO settings (task_id) SELECT id FROM tasks WHERE status IN ('queued', 'running');

  CREATE TABLE messages (task_id TEXT PRIMARY KEY, body TEXT NOT NULL);
  CREATE TRIGGER messages_removed AFTER DELETE ON tasks BEGIN DELETE FROM messages WHERE task_id = old.id; END;

  ALTER TABLE tasks ADD COLUMN retried_by_hand INTEGER NOT NULL DEFAULT 0;
  CREATE INDEX tasks_waiting ON tasks (seq) WHERE status = 'queued' AND facts ->> '$.waiting' IS NOT NULL;
  CREATE INDEX tasks_by_failed_hook ON tasks (ended_at) WHERE facts ->> '$.failedHook' IS NOT NULL;
  CREATE INDEX runs_that_wedged ON runs (ended_at) WHERE facts ->> '$.diagnosis' IS NOT NULL;
  CREATE INDEX requests_by_item ON requests (body ->> '$.planItem.text') WHERE body ->> '$.planItem.text' IS NOT NULL;

  -- Which task comes after which. The rows follow from each request's "after".
  CREATE TABLE dependencies (task_id TEXT, after_id TEXT, PRIMARY KEY (task_id, after_id)) WITHOUT ROWID;
  CREATE INDEX dependants ON dependencies (after_id);
  CREATE TRIGGER dependencies_added AFTER INSERT ON requests BEGIN
    DELETE FROM dependencies
      WHERE task_id = new.task_id AND after_id NOT IN (SELECT value FROM json_each(new.body, '$.after'));
    INSERT OR REPLACE INTO dependencies SELECT new.task_id, wanted.value FROM json_each(new.body, '$.after') AS wanted
      WHERE EXISTS (SELECT 1 FROM tasks WHERE tasks.id = wanted.value);
  END;
  -- A dependency that is forgotten without having succeeded goes on holding back its dependants.
  CREATE TRIGGER dependencies_removed AFTER DELETE ON tasks BEGIN
    DELETE FROM dependencies WHERE task_id = old.id;
    DELETE FROM dependencies WHERE after_id = old.id AND old.status = 'succeeded';
  END;

  -- Nothing was noted of how a running task's workspace began, so an empty change must not count against it.
  UPDATE requests SET body = json_set(body, '$.allowNoChange', json('true'))
    WHERE task_id IN (SELECT id FROM tasks WHERE status = 'running');
  UPDATE requests SET body = json_set(body, '$.origin', 'plan') WHERE body -> '$.planItem' IS NOT NULL;
  UPDATE notes SET key = 'takeovers' WHERE key = 'holds';
`;

/** Format 1's steps that have another name now. Its landing began with the commit, which is now part of `inspect`. */
const STEPS: Record<string, string> = {
  verify: "check",
  reverify: "check",
  land: "inspect",
  review: "postMortem",
  held: "takenOver",
  closing: "tidying",
};

const NEW_TASK_FIELDS = {
  freeRetries: {},
  requeued: false,
  succeededBefore: false,
  live: false,
  setAside: false,
  awaitsVerdict: false,
  check: null,
  passed: [],
  gatedCommit: null,
  work: null,
  waiting: null,
  scratchCwd: null,
  summary: null,
  changes: null,
  changeWarnings: [],
  warnings: [],
  failedHook: null,
  commit: null,
  pullRequest: null,
  forgeDownSince: null,
};

/** The failures after which a retry has only to land the work. */
const LEAVE_FINISHED_WORK = ["dirty", "land", "conflict"];

// Of what format 1 stored, these name only the fields that are read here.
interface OldTask {
  step: string;
  attemptRunId: string | null;
  before: string | null;
  ending: { reason: string | null } | null;
}

interface OldLoop {
  source: { kind: string };
  request: object;
  resumed: object;
  startedAt: number;
  failed: number;
}

export function toFormat2(sqlite: Sqlite.Database): void {
  sqlite.exec(TABLES);
  rewrite(sqlite, "tasks", "facts", upgradeTask);
  rewrite(sqlite, "tasks", "lease", ({ forgiven, ...lease }: { forgiven?: number }) => ({
    ...lease,
    runsBeforeRetry: forgiven,
  }));
  rewrite(sqlite, "runs", "facts", upgradeRun);
  rewrite(
    sqlite,
    "notes",
    "body",
    (driver: { loop: OldLoop | null }) => ({ ...driver, loop: driver.loop && upgradeLoop(driver.loop) }),
    "key = 'driver'",
  );
}

function upgradeTask(old: OldTask): object {
  return {
    ...NEW_TASK_FIELDS,
    ...old,
    step: STEPS[old.step] ?? old.step,
    before: old.attemptRunId === null ? null : { fingerprint: old.before, tree: null },
    committed: old.step === "reverify",
    finished: LEAVE_FINISHED_WORK.includes(old.ending?.reason ?? ""),
  };
}

/** Format 1 counted a loop's failed tasks without naming them. Its `defaults` are filled in as the project opens. */
function upgradeLoop(old: OldLoop): object {
  return {
    ...old,
    // Its tasks so far were one for each checkbox, and sections would overlap them.
    request: old.source.kind === "plan" ? { ...old.request, unit: "item" } : old.request,
    resumed: { ...old.resumed, at: old.startedAt },
    succeeded: 0,
    failed: Array(old.failed).fill(""),
    skipped: [],
    outlook: { planSize: null, passedOver: [] },
  };
}
