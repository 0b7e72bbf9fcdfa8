import { expect } from "vitest";
import { NO_USAGE } from "../../src/contract/usage.ts";
import { newRun } from "../../src/machines/worker/actions.ts";
import { assignmentOf, claimOf, IN_PLACE, jobOf, order, WORKTREE } from "./support/facts.js";
import { ends, testPaths, throws } from "./support/paths.js";

const REVIEW = { savedRef: null, note: null, limit: null, session: null, held: false };
const SUCCEEDED = { status: "succeeded", reason: null, detail: null };
const FAILED = { status: "failed", reason: "exit", detail: "exit code 1" };
const HOOKS = { setup: "install", afterSuccess: "cheer", afterFailure: "mourn" };
const MERGING = { verify: "check", land: "merge" };

const runEnds = (outcome, reason) =>
  ends("worker", ({ spec, time }) => ({ ...newRun(spec, time), end: { outcome, reason, detail: reason, ms: 1 } }));

const SMOOTH = {
  admitted: { type: "admitted", agent: "claude" },
  prepared: ends("prepare", ({ job }) => ({ workspace: job.workspace === "inplace" ? IN_PLACE : WORKTREE })),
  succeeded: runEnds("succeeded", null),
  committed: ends("commit"),
  granted: { type: "land.granted" },
  landed: ends("merge", { result: "landed" }),
  reviewed: ends("review", REVIEW),
  "let go": ends("holder"),
  closed: ends("close", { changed: true, markerSeen: false }),
  settled: ends("settle"),
  released: ends("release"),
};

function scenario(request, moves, { more, facts = {}, adopted } = {}) {
  const job = jobOf("task", request, more);
  return {
    input: (time) => ({
      ...claimOf(job, facts),
      sources: { time, newId: () => "run", random: () => 0 },
      saved: adopted ? newRun(assignmentOf({}).spec, time) : null,
    }),
    moves: { ...SMOOTH, ...moves },
    view: ({ facts, unverified }) => [
      ...[facts.step, facts.stop?.reason, facts.ending?.status, facts.ending?.reason],
      ...[facts.retriesUsed, facts.setUp, facts.landed, unverified],
    ],
    holds,
  };
}

function holds(snapshot) {
  const { job, facts, unverified } = snapshot.context;
  const at = (work) => snapshot.matches({ claimed: { work } });
  expect(facts.retriesUsed).toBeLessThanOrEqual(job.retries);
  if (at("closing")) expect(facts.ending).not.toBeNull();
  if (at({ land: "merging" }))
    expect([facts.ending.status, Boolean(job.verify && unverified)]).toEqual(["succeeded", false]);
  if (at("backoff")) expect(facts.stop).toBeNull();
  if (at({ land: "queued" })) expect(facts.stop?.reason ?? "cost").toBe("cost");
}

const resumed = (step, ending, adopted = false) => [
  `restarted at ${step}`,
  scenario({ ...MERGING, hooks: HOOKS }, {}, { facts: { step, ending, workspace: WORKTREE }, adopted }),
];

testPaths("iteration", {
  "failures and retries": scenario(
    { verify: "check", retries: 1 },
    {
      refused: { type: "refused" },
      unprepared: throws("prepare"),
      failed: runEnds("failed", "exit"),
      limited: ends("review", { ...REVIEW, limit: { until: null } }),
      "taken over": ends("review", { ...REVIEW, held: true }),
      unsettled: throws("settle"),
      drain: { type: "drain" },
    },
  ),
  "a kept branch": scenario(
    { workspace: "worktree" },
    { answered: { type: "answered" }, spent: { type: "spent", usage: NO_USAGE }, uncommitted: throws("commit") },
  ),
  landing: scenario(MERGING, {
    failed: runEnds("failed", "exit"),
    behind: ends("merge", { result: "behind" }),
    conflict: ends("merge", { result: "conflict", detail: "both changed it" }),
    unmerged: throws("merge"),
  }),
  "orders to stop": scenario(
    { ...MERGING, hooks: HOOKS, retries: 1 },
    {
      failed: runEnds("failed", "exit"),
      behind: ends("merge", { result: "behind" }),
      cancel: order("cancelled"),
      overspend: order("cost"),
    },
  ),
  "a shared lease": scenario(
    {},
    {
      renewed: ends("renew", (_, now) => ({ result: "renewed", renewedAt: now })),
      "cancelled elsewhere": ends("renew", (_, now) => ({ result: "cancelled", renewedAt: now })),
      "renewal refused": ends("renew", { result: "refused" }),
      "queue down": throws("renew"),
    },
    { more: { leaseMs: 12_000 } },
  ),
  ...Object.fromEntries([
    resumed("setup", null, true),
    resumed("task", null, true),
    resumed("verify", SUCCEEDED, true),
    resumed("land", SUCCEEDED),
    resumed("reverify", SUCCEEDED, true),
    resumed("review", FAILED),
    resumed("backoff", FAILED),
    resumed("held", FAILED),
    resumed("hook", SUCCEEDED, true),
    resumed("closing", SUCCEEDED),
  ]),
});
