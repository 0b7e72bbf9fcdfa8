export const FORMAT_1 = `
  CREATE TABLE tasks (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    status TEXT NOT NULL,
    title TEXT NOT NULL,
    agent TEXT NOT NULL,
    lane TEXT NOT NULL,
    other_lane TEXT,
    priority INTEGER NOT NULL,
    loop_id TEXT,
    created_at INTEGER NOT NULL,
    ended_at INTEGER,
    lease TEXT,
    facts TEXT
  );
  CREATE INDEX tasks_by_turn ON tasks (status, priority DESC, seq);
  CREATE INDEX tasks_by_end ON tasks (ended_at) WHERE ended_at IS NOT NULL;
  CREATE INDEX tasks_by_loop ON tasks (loop_id, status) WHERE loop_id IS NOT NULL;

  -- Apart from the tasks, so that saving a step does not write a 16 MiB prompt again.
  CREATE TABLE requests (task_id TEXT PRIMARY KEY, body TEXT NOT NULL);

  CREATE TABLE runs (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    task_id TEXT NOT NULL,
    ended_at INTEGER,
    bytes INTEGER NOT NULL,
    facts TEXT NOT NULL
  );
  CREATE INDEX runs_by_task ON runs (task_id);
  CREATE INDEX runs_by_end ON runs (ended_at);

  CREATE TABLE journal (
    seq INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    event TEXT NOT NULL,
    run_id TEXT,
    task_id TEXT,
    body TEXT NOT NULL
  );
  CREATE INDEX journal_by_run ON journal (run_id) WHERE run_id IS NOT NULL;
  CREATE INDEX journal_by_task ON journal (task_id) WHERE task_id IS NOT NULL;

  CREATE TABLE notes (key TEXT PRIMARY KEY, body TEXT NOT NULL);

  -- Counting rows takes longer as history grows, so the database keeps its own totals.
  CREATE TABLE totals (name TEXT PRIMARY KEY, total INTEGER NOT NULL DEFAULT 0);
  INSERT INTO totals (name) VALUES ('queued'), ('running'), ('succeeded'), ('failed'), ('cancelled'), ('bytes');
  CREATE TRIGGER task_added AFTER INSERT ON tasks BEGIN
    UPDATE totals SET total = total + 1 WHERE name = new.status;
  END;
  CREATE TRIGGER task_moved AFTER UPDATE OF status ON tasks BEGIN
    UPDATE totals SET total = total - 1 WHERE name = old.status;
    UPDATE totals SET total = total + 1 WHERE name = new.status;
  END;
  CREATE TRIGGER task_removed AFTER DELETE ON tasks BEGIN
    UPDATE totals SET total = total - 1 WHERE name = old.status;
    DELETE FROM requests WHERE task_id = old.id;
  END;
  CREATE TRIGGER run_added AFTER INSERT ON runs WHEN new.bytes > 0 BEGIN
    UPDATE totals SET total = total + new.bytes WHERE name = 'bytes';
  END;
  CREATE TRIGGER run_grew AFTER UPDATE OF bytes ON runs WHEN new.bytes != old.bytes BEGIN
    UPDATE totals SET total = total + new.bytes - old.bytes WHERE name = 'bytes';
  END;
  CREATE TRIGGER run_removed AFTER DELETE ON runs BEGIN
    UPDATE totals SET total = total - old.bytes WHERE name = 'bytes';
  END;
  `;
