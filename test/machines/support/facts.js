// The machines' inputs, with the product's own defaults wherever a test does not care.

import { newLoop } from "../../../src/machines/driver/facts.ts";
import { attemptOf } from "../../../src/machines/task/assignments.ts";
import { newTask } from "../../../src/machines/task/record.ts";
import { resolveBudgets, resolveJob } from "../../../src/settings/resolve.ts";

const NO_DEFAULTS = { config: {}, serve: {} };
const NO_RULES = { iterations: null, timeMs: null, costUsd: null, failures: null, idle: null };

export const NO_BUDGETS = Object.fromEntries(Object.keys(resolveBudgets([])).map((name) => [name, null]));
export const WORKTREE = { cwd: "/tree", worktree: { path: "/tree", repo: "/repo", branch: "work", target: "main" } };
export const IN_PLACE = { cwd: "/repo", worktree: null };
export const IN_LOOP = { loop: { id: "loop", repeats: false, watchesChanges: false } };

/** `request` is what a user would ask for, and `more` sets fields of the job itself. */
export function jobOf(id, request = {}, more = {}) {
  const task = { id, title: id, request: { agent: "claude", prompt: "Work.", ...request } };
  const job = resolveJob(task, NO_DEFAULTS, { host: "here", root: "/repo" });
  return {
    ...job,
    listed: false,
    dependencies: [],
    expectsChange: false,
    checkSlots: 1,
    titles: {},
    loop: null,
    leaseMs: null,
    ...more,
  };
}

export function claimOf(job, facts = null) {
  const lease = { taskId: job.id, lane: "claude", token: "token", durationMs: job.leaseMs, renewedAt: 0, earlier: [] };
  return {
    job,
    lease,
    facts: facts && { ...newTask(job.agents[0].name, lease), stage: "working", ...facts },
    messages: [],
    run: null,
  };
}

/** The `spec` and `launch` of a first attempt. Budgets are in milliseconds here. */
export function assignmentOf(budgets, request = {}) {
  const { spec, launch } = attemptOf(
    claimOf(jobOf("task", request), { attempt: 1, attemptRunId: "run", run: { step: "attempt", id: "run" } }),
  );
  return { spec: { ...spec, budgets: { ...NO_BUDGETS, ...budgets } }, launch };
}

export function loopOf(kind, rules = {}, more = {}) {
  const definition = { id: "loop", request: {}, defaults: NO_DEFAULTS, concurrency: null, startedAt: 0 };
  return {
    ...newLoop({ ...definition, source: { kind, command: "list" }, rules: { ...NO_RULES, ...rules } }),
    ...more,
  };
}

export function driverFacts(more) {
  return { iteration: 0, paused: false, parks: {}, windows: {}, loop: null, ...more };
}

/** A workspace that needs its setup until that has passed. */
export function prepared({ job, facts }) {
  const workspace = job.workspace === "inplace" ? IN_PLACE : WORKTREE;
  return { workspace, live: false, session: facts.session, setup: (!facts.setUp && job.hooks.setup) || null };
}

/** What is collected of a change to these files. */
export function collected(paths = ["a.txt"], findings = {}) {
  const files = paths.map((path) => ({ path, status: "added", deletions: 0 }));
  const size = { files: files.length, insertions: files.length, deletions: 0 };
  return {
    work: { id: "change", tip: "after", item: "same" },
    change: { from: "before", to: "after", size, notices: [] },
    findings: { files, secretIn: [], changed: files.length > 0, denied: false, ...findings },
    ending: null,
  };
}

/** Agent events, as an adapter would give them. */
export const says = {
  noise: { type: "noise", line: "ping" },
  text: { type: "text", text: "so" },
  thinking: { type: "thinking" },
  waiting: { type: "waiting", prompt: "May I?" },
  turn: { type: "turn" },
  message: (text) => ({ type: "message", text }),
  call: (id) => ({ type: "tool-start", id, call: { name: "shell", input: id } }),
  answer: (id) => ({ type: "tool-end", id, output: "", failed: false }),
  retry: (reason = "provider") => ({ type: "retry", fault: { reason, message: reason } }),
  cost: (costUsd) => ({ type: "usage", scope: "increment", usage: { costUsd } }),
  result: (reason) => ({ type: "result", fault: reason ? { reason, message: reason } : null }),
};

/** The event for read number `count` of a run's output. */
export function output(events, ms, count = 1) {
  const cursor = { stdout: count, stderr: 0, transcript: 0, timing: 0 };
  return { type: "output", reading: { events, bytes: count, cursor, ms, at: ms, replayed: false } };
}

const NOBODY = { pid: 1, start: "" };
export const SPAWNED = { type: "spawned", process: { wrapper: NOBODY, guard: NOBODY, command: NOBODY } };

export function remains(exitCode) {
  return { exitCode, exitedAt: null, guarded: null, warnings: [] };
}

export function order(reason) {
  return { type: "stop", stop: { reason, detail: reason } };
}
