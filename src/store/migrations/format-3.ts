// Format 3 keeps a task's work, and each gate's verdict on it, in place of flags and resume points. The notes on its
// worktree move into its row, and a loop's totals are left to be worked out from its tasks.

import { existsSync, readFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import type Sqlite from "libsql";
import { rewrite } from "./rewrite.ts";

const TABLES = `
  ALTER TABLE tasks ADD COLUMN worktree_notes TEXT;
  CREATE INDEX tasks_by_latest_loop ON tasks (facts ->> '$.loop.id') WHERE facts ->> '$.loop.id' IS NOT NULL;
  CREATE INDEX tasks_with_notes ON tasks (ended_at IS NULL, ended_at) WHERE facts ->> '$.report.notes[0]' IS NOT NULL;
  DROP INDEX settings_missing;

  -- A run keeps a list of its wedges. Format 2 knew only of the last.
  UPDATE runs SET facts = json_set(facts, '$.wedges', json(iif(facts ->> '$.diagnosis' IS NULL, '[]', (
    SELECT json_array(json_object('budget', d ->> 'budget', 'detail', d ->> 'detail', 'fromMs', since,
      'fromAt', round((d ->> 'at') - (d ->> 'ms') + since), 'untilMs', d ->> 'ms'))
    FROM (SELECT facts -> '$.diagnosis' AS d, coalesce(
      iif(facts ->> '$.diagnosis.reason' = 'looping', facts ->> '$.progress.repeatingMs', NULL),
      facts ->> '$.diagnosis.last.ms', 0) AS since)))));
  DROP INDEX runs_that_wedged;
  CREATE INDEX runs_that_wedged ON runs (ended_at) WHERE json_array_length(facts, '$.wedges') > 0;
  CREATE INDEX ends_of_loops ON journal (seq) WHERE event = 'loop-ended';

  -- A task that has succeeded once need not change anything more.
  UPDATE requests SET body = json_set(body, '$.allowNoChange', json('true'))
    WHERE task_id IN (SELECT id FROM tasks WHERE facts ->> '$.succeededBefore');
  UPDATE settings SET job = json_set(job, '$.setupWhen', json('[]'), '$.signoff', json('false')) WHERE job IS NOT NULL;
  -- Approved work lands, unless it was asked to be kept.
  UPDATE settings SET job = json_set(job, '$.land', 'merge')
    WHERE job ->> '$.approve' AND job ->> '$.land' = 'keep' AND job ->> '$.workspace' = 'worktree'
      AND task_id IN (SELECT task_id FROM requests WHERE body ->> '$.land' IS NULL);
`;

/** The steps in which a gate's process runs, or has just ended. */
const TRIAL_STEPS = ["check", "afterCheck", "baseline", "closeBaseline", "reviewer", "judgeReview"];
const STAGES: Record<string, string[]> = {
  gating: [...TRIAL_STEPS, "verify", "review"],
  landing: ["land", "publish", "checks"],
  recovering: ["postMortem", "takenOver"],
  closing: ["hook", "tidying"],
};
const RUN_STEPS: Record<string, string> = { setup: "setup", task: "attempt", hook: "hook" };
const GATE_NAMES: Record<string, string> = { verify: "check", review: "review", approval: "approval" };
/** The details with which a task was cancelled by a person, rather than with its loop or daemon. */
const REJECTIONS = ["it was cancelled", "cancelled while it waited", "a person took it over"];
const NO_USAGE = { inputTokens: null, outputTokens: null, cachedTokens: null, costUsd: null };

// Of what format 2 stored, these name only the fields that are read here.
interface OldTask extends Record<"attempt" | "retriesUsed", number>, Record<"runId" | "attemptRunId", string | null> {
  step: string;
  summary: string | null;
  freeRetries: Record<string, number>;
  spent: object;
  note: string | null;
  requeued: boolean;
  finished: boolean;
  awaitsVerdict: boolean;
  setAside?: boolean;
  workspace: { worktree: { path: string; repo: string; target: string | null } | null } | null;
  passed: string[];
  gatedCommit: string | null;
  work: { from: string; to: string } | null;
  check: { exitCode: number | null } | null;
  waiting: { for: string; until: number | null; resume: string } | null;
  ending: { status: string; reason: string | null; detail: string | null; final?: boolean; baseline?: string } | null;
  changes: object | null;
  changeWarnings: string[];
  warnings: string[];
  failedHook: string | null;
  landed: boolean;
  commit: string | null;
}

type OldNotes = { committed?: string | null; unchecked?: boolean } | null;

interface OldLoop {
  id: string;
  source: { kind: string };
  startedAt: number;
  usage: object;
}

export function toFormat3(sqlite: Sqlite.Database): void {
  sqlite.exec(TABLES);
  const keepNotes = sqlite.prepare("UPDATE tasks SET worktree_notes = ? WHERE rowid = ?");
  rewrite(sqlite, "tasks", "facts", (old: OldTask, row) => {
    const notes = notesOf(old);
    if (notes) keepNotes.run([JSON.stringify(notes), row]);
    return upgradeTask(old, notes);
  });
  const upgradeDriver = (driver: { loop: OldLoop | null }) => {
    if (driver.loop) joinTasks(sqlite, driver.loop);
    return {
      ...driver,
      windows: {},
      loop: driver.loop && { ...driver.loop, usage: undefined, succeeded: undefined, failed: undefined },
    };
  };
  rewrite(sqlite, "notes", "body", upgradeDriver, "key = 'driver'");
}

/** Format 2 did not say which task had spent what of the loop's total, so the first is given it all. */
function joinTasks(sqlite: Sqlite.Database, { id, source, startedAt, usage }: OldLoop): void {
  const ofQueue = source.kind === "queue" ? `OR coalesce(ended_at, ${startedAt}) >= ${startedAt}` : "";
  const join = (usage: object, where: string) =>
    sqlite
      .prepare(`UPDATE tasks SET facts = json_set(facts, '$.loop', json(?2)) WHERE facts IS NOT NULL AND (${where})`)
      .run([id, JSON.stringify({ id, usage })]);
  join(NO_USAGE, `loop_id = ?1 ${ofQueue}`);
  join(usage, "seq = (SELECT min(seq) FROM tasks WHERE facts ->> '$.loop.id' = ?1)");
}

/** Format 2 kept them in a file in the repository's git folder. */
function notesOf({ workspace }: OldTask): OldNotes {
  if (!workspace?.worktree) return null;
  const { repo, path } = workspace.worktree;
  try {
    const link = existsSync(join(repo, ".git/HEAD")) ? ".git" : readFileSync(join(repo, ".git"), "utf8");
    const gitDir = resolve(repo, link.replace("gitdir:", "").trim());
    const shared = existsSync(join(gitDir, "commondir")) ? readFileSync(join(gitDir, "commondir"), "utf8").trim() : ".";
    return JSON.parse(readFileSync(resolve(gitDir, shared, "unwedge/tasks", `${basename(path)}.json`), "utf8"));
  } catch {
    // The worktree has been removed, or format 1 made it.
    return null;
  }
}

function upgradeTask(old: OldTask, notes: OldNotes): object {
  const { step, runId, waiting, workspace } = old;
  const mustBeChecked = step === "land" && notes?.unchecked;
  const stage = Object.keys(STAGES).find((name) => STAGES[name]?.includes(step) && !mustBeChecked) ?? "working";
  const isOver = stage === "recovering" || stage === "closing";
  const wasJudged = ["succeeded", "review", "no-change"].includes(old.ending?.reason ?? old.ending?.status ?? "");
  const isPastAgent = stage === "working" ? step === "inspect" || mustBeChecked || waiting?.for === "checks" : !isOver;
  const hasWork = old.finished || isPastAgent || (isOver && wasJudged && !old.setAside);
  const tip = (workspace?.worktree ? (notes?.committed ?? old.gatedCommit) : old.work?.to) ?? null;
  const id = tip ?? "unknown";
  const runStep = TRIAL_STEPS.includes(step) ? "trial" : RUN_STEPS[step];
  const isInBaseline = /baseline/i.test(step);
  const asNotices = (texts: string[]) => texts.map((text) => ({ kind: "other", text }));
  const [, hook = "", detail = ""] = /^The (\w+) hook (.*)/s.exec(old.failedHook ?? "") ?? [];
  const { "no-verdict": _, ...freeRetries } = old.freeRetries;
  return {
    ...old,
    stage,
    round: Number(old.requeued),
    loop: null,
    report: { status: null, detail: "", subject: null, notes: [], next: [], account: old.summary ?? "" },
    feedback: { toMend: old.note, stopped: null },
    spent: { ...old.spent, attempts: old.finished ? 0 : old.retriesUsed + 1, freeRetries },
    workspace: workspace && { ...workspace, worktree: workspace.worktree && withPlainTarget(workspace.worktree) },
    // In `tidying`, the hook has had its turn.
    run: step === "tidying" ? { step: "hook", id: "" } : runId && runStep ? { step: runStep, id: runId } : null,
    unannouncedRunId: old.awaitsVerdict ? old.attemptRunId : null,
    work: hasWork ? { id, tip, item: "same" } : null,
    verdicts: verdictsOf(old, id, stage === "gating" || stage === "landing"),
    // Format 3 runs a baseline only for work that is known to be red, once the check has failed twice.
    trials: isInBaseline ? [failedCheckOf(old, id), failedCheckOf(old, id)] : [],
    ...(isInBaseline && { red: { workId: id, wasErratic: false } }),
    change: old.work && old.changes && { ...old.work, size: old.changes, notices: asNotices(old.changeWarnings) },
    landings: old.landed ? [{ attempt: old.attempt, commit: old.commit }] : [],
    // An approval or a message had ended the wait, if the task was to go on from its preflight.
    waiting: waiting && (waiting.until === null || waiting.resume !== "preflight") ? waiting : null,
    ending: isOver || step === "backoff" ? endingOf(old) : null,
    notices: asNotices(old.warnings),
    failedHook: old.failedHook ? { kind: "hook-failed", hook, runId, detail } : null,
  };
}

/** Format 1 wrote "heads/NAME" for a branch that shares its name with a tag. */
function withPlainTarget<Worktree extends { target: string | null }>(worktree: Worktree): Worktree {
  return { ...worktree, target: worktree.target?.replace(/^heads\//, "") ?? null };
}

function verdictsOf({ passed, ending, finished }: OldTask, on: string, isInspected: boolean): object[] {
  const verdict = (gate: string, passed = true, detail = "passed") => ({
    gate,
    on: gate === "item" ? `${on} same` : on,
    passed,
    detail,
    byPerson: gate === "approval" || undefined,
  });
  const { reason = null, detail = null } = ending ?? {};
  const failedGate =
    REJECTIONS.includes(detail ?? "") && finished
      ? "approval"
      : { review: "review", "no-change": "change" }[`${reason}`];
  const passedGates = [
    ...(isInspected ? ["secrets", "protected", "change", "item"] : []),
    ...passed.map((gate) => GATE_NAMES[gate] ?? gate),
  ];
  return [
    ...passedGates.filter((gate) => gate !== failedGate).map((gate) => verdict(gate)),
    ...(failedGate ? [verdict(failedGate, false, detail ?? "")] : []),
  ];
}

function failedCheckOf({ check, ending }: OldTask, on: string): object {
  const failure = ending?.detail?.split("` failed: ").at(-1) ?? "";
  const exitCode = check?.exitCode ?? null;
  return { role: "verify", on, endedAt: 0, exitCode, failure, output: "", overlapped: false, interruption: null };
}

function endingOf({ ending, finished }: OldTask): object | null {
  if (!ending) return null;
  const { status, reason, detail, baseline, final } = ending;
  const ofBaseline = { red: "red-target", "cannot-run": "check-cannot-run" }[`${baseline}`];
  const ofFinal = final && ({ review: "no-verdict", "no-change": "denied" }[`${reason}`] ?? "loop-stopped");
  const wasTakenOver = finished && ["verify", "review", "no-change", "checks"].includes(`${reason}`);
  return { status, reason, detail, cause: ofBaseline || ofFinal || (wasTakenOver ? "taken-over" : undefined) };
}
