import { assert } from "vitest";
import { createEmptyActor } from "xstate";
import { hasCheck, isCheckedFirst } from "../../src/machines/gates/check.ts";
import { GATES, hasPassed } from "../../src/machines/gates/index.ts";
import { innermostMeta } from "../../src/machines/meta.ts";
import { isWaiting, newMessage } from "../../src/machines/task/messages.ts";
import { hasLanded, Stage } from "../../src/machines/task/record.ts";
import { newRun } from "../../src/machines/worker/actions.ts";
import { assignmentOf, claimOf, collected, jobOf, order, prepared, WORKTREE } from "./support/facts.js";
import { ends, testPaths, throws, when } from "./support/paths.js";

const SUCCEEDED = { status: "succeeded", reason: null, detail: null };
const FAILED = { status: "failed", reason: "verify", detail: "exit code 1" };
const HOOKS = { setup: "install", afterSuccess: "cheer", afterFailure: "mourn" };
const MERGING = { verify: "check", land: "merge" };
const WORK = collected().work;
const PULL = { number: 1, url: "https://example.com/1", state: "open", since: 0, pushed: WORK.tip };
const FORGE = ["publish", "watch"];
const CANCEL = { type: "cancel", detail: "it was cancelled" };
const TELL = when(({ messages }) => messages.length === 0, {
  type: "tell",
  message: newMessage("1", "Mind the docs.", "Mind the docs."),
  interrupt: false,
});
const NOBODY = createEmptyActor();

const runEnds = (outcome, reason, exitCode) =>
  ends("worker", ({ spec, time }) => ({
    ...newRun(spec, time),
    end: { outcome, reason, detail: reason, ms: 1, exitCode },
  }));
const only = (role, move) => (snapshot, now) =>
  snapshot.children.worker?.getSnapshot().context.spec.role === role ? move(snapshot, now) : undefined;
const failed = runEnds("failed", "exit", 1);
const ifAwaited = (type) => (snapshot) => (snapshot.can({ type }) ? { type } : undefined);
const whileRunning = (move) => (snapshot, now) =>
  snapshot.hasTag("running") ? when(() => true, move)(snapshot, now) : undefined;
const examined = (more) =>
  ends("postMortem", ({ facts }) => ({ feedback: facts.feedback, session: null, interruption: null, ...more }));

/** The move in which a trial's result is read: for any trial, or only for one of this role. */
const trialEnds = (result, role) => (snapshot, now) => {
  const { trial, facts } = snapshot.children.closeTrial?.getSnapshot().context ?? {};
  if (!trial || (role && trial.role !== role)) return undefined;
  const usual = { runId: "run", role: trial.role, endedAt: now, exitCode: 0, failure: null, output: "VERDICT: PASS" };
  return ends("closeTrial", facts.run?.step === "trial" ? { ...usual, ...result } : null)(snapshot, now);
};
const red = (more) => ({ exitCode: 1, failure: "exit code 1", ...more });

const CANDIDATE = { parent: "target", commit: "candidate", tree: "tree" };
const leaves = (why, more) => ({ type: "queue.exit", exit: { why, ...more } });
const lastResult = ({ facts }) => facts.entry?.checked.at(-1)?.result;
const isIdle = ({ facts }) => !facts.entry.checking && facts.run?.step !== "trial";
const isGreen = (context) => !hasCheck(context) || isCheckedFirst(context) || lastResult(context)?.failure === null;
const inQueue = (allowed, move) => (snapshot) =>
  snapshot.matches({ running: { queuePlace: "joined" } }) && allowed(snapshot.context) ? move : undefined;

/** With these moves alone, every step goes well. */
const SMOOTH = {
  admitted: { type: "admitted", agent: "claude" },
  "has a slot again": ifAwaited("slot.regained"),
  prepared: ends("prepare", prepared),
  noted: ends("noteBefore", { fingerprint: null, tree: "tree" }),
  succeeded: runEnds("succeeded", null, 0),
  collected: ends("collect", ({ facts }) => ({
    ...collected(),
    work: { ...WORK, ...(facts.trials.length > 0 && { candidate: CANDIDATE }) },
  })),
  "may check": ifAwaited("slot.granted"),
  opened: ends("openTrial", { cwd: "/scratch", diff: "" }),
  passed: trialEnds({}),
  "check it": inQueue(
    (context) => hasCheck(context) && !isCheckedFirst(context) && isIdle(context) && !lastResult(context),
    { type: "queue.check", candidate: CANDIDATE },
  ),
  landed: inQueue(isGreen, leaves("landed", { commit: "abc" })),
  "left red": inQueue((context) => isIdle(context) && lastResult(context)?.failure, leaves("red", CANDIDATE)),
  withdrawn: (snapshot) =>
    snapshot.matches({ running: { queuePlace: "withdrawing" } }) ? leaves("withdrawn") : undefined,
  clear: ends("findObstacle", null),
  pushed: ends("publish", { result: "pushed", pullRequest: PULL }),
  green: ends("watch", { result: "ended", ending: SUCCEEDED }),
  examined: examined(),
  "handed back": ends("takeover"),
  closed: ends("close", { changed: true, markerSeen: false, facts: {} }),
  settled: ends("settle"),
  released: ends("release"),
};

/** Unless `atRest` is set, the moves are made only while the task runs, which it does once. */
function scenario(request, moves, { more, facts: saved = {}, stage = "working", adopted, atRest } = {}) {
  const { job, lease, facts } = claimOf(jobOf("task", request, more), saved);
  const own = Object.entries(moves).map(([name, move]) => [name, atRest ? move : whileRunning(move)]);
  return {
    input: (time) => ({
      ...{ job, lease, facts, messages: [], startAt: stage, draining: false },
      ...{ driver: NOBODY, checkSlots: NOBODY, agentSlots: NOBODY },
      environment: { time, newId: () => "run", random: () => 0 },
      adopted: adopted ? newRun(assignmentOf({}).spec, time) : null,
    }),
    moves: {
      claim: when((context) => context.facts === facts, { type: "claim" }),
      ...SMOOTH,
      ...Object.fromEntries(own),
    },
    view: ({ facts: now, draining, messages, findings }) => [
      ...[now === facts, now.stop?.reason, now.ending?.status, now.ending?.reason, now.ending?.cause, draining],
      ...[now.spent.attempts, now.spent.freeRetries["no-change"], now.setUp, now.landings.length, now.work],
      ...[now.verdicts.map(({ gate, on, passed }) => [gate, on, passed]), now.waiting?.for, now.run?.step],
      now.trials
        .slice(-6)
        .map(({ role, on, exitCode, overlapped, output }) => [role, on, exitCode, overlapped, output]),
      ...[now.entry && [now.entry.checking, now.entry.exit?.why, now.entry.checked.at(-1)?.result.failure]],
      ...[now.leftQueue?.why, now.red?.wasErratic, now.loan?.id],
      ...[findings?.changed, now.unannouncedRunId, messages.map(({ state, runId }) => [state, runId])],
    ],
    atRest: (snapshot) => !snapshot.hasTag("running") && snapshot.context.facts !== facts,
    holds,
  };
}

function holds(snapshot, path) {
  if (!snapshot.hasTag("running")) return;
  const { context } = snapshot;
  const { job, facts, adopted, messages } = context;
  const at = (stage) => snapshot.matches({ running: { stage } });
  const mustStop = facts.stop !== null && facts.stop.reason !== "cost";
  assert(Stage.options.includes(innermostMeta(snapshot).stage), "a restart could not go on from here");
  assert(facts.spent.attempts <= job.retries + 1, "more retries than it was given");
  if (!at({ gating: { trial: "opening" } }))
    assert(adopted === null || snapshot.children.worker, "an adopted run has no worker");
  if (at("closing")) assert(facts.ending !== null, "it closes with no outcome");
  if (at("recovering") && messages.length === 0)
    assert(facts.ending && facts.ending.status !== "succeeded", "it recovers from no failure");
  const hasPlace = snapshot.matches({ running: { queuePlace: "joined" } });
  if (hasPlace && !facts.stop) assert(!messages.some(isWaiting), "it may land past a message");
  if (hasPlace) assert(!mustStop, "it may land though it was stopped");
  if (["working", "recovering", "closing", "releasing"].some(at)) assert(!facts.entry, "it has left its entry behind");
  if (["recovering", "closing", "releasing"].some(at)) assert(!facts.unannouncedRunId, "an attempt is unannounced");
  if (at({ working: "backoff" })) assert(facts.stop === null, "it backs off though it was stopped");
  if (at({ gating: { trial: "waiting" } })) assert(!mustStop, "it waits for its turn though it was stopped");
  if (hasLanded(facts))
    assert(facts.ending?.status === "succeeded" || messages.length > 0, "it landed and did not succeed");
  const succeeded = at("closing") && facts.ending.status === "succeeded";
  if (succeeded && job.land === "merge") assert(hasLanded(facts), "it succeeded and did not land");
  if (succeeded && job.land === "pr")
    assert(
      ["green", "merged"].includes(path.findLast(({ event }) => FORGE.includes(event?.actorId))?.type),
      "it succeeded before the forge said so",
    );
  if (facts.waiting?.for === "checks" && path.at(-1).event?.actorId && at("releasing")) {
    const { now, event } = path.at(-1);
    assert(facts.waiting.until > Math.max(now, (event.output.until ?? 0) - 1), "it asks the forge again too soon");
    assert(!mustStop, "it waits for the forge though it was stopped");
  }
  if (!at("landing")) return;
  assert(
    GATES.every((gate) => !gate.appliesTo(context) || hasPassed(facts, gate)),
    "it lands work that has not passed every gate",
  );
  // This goes by the moves alone, so that it does not trust the verdicts.
  const checks = path.filter(({ type }) => type === "passed").map(({ snapshot }) => snapshot.context.facts.work?.tip);
  const wasRestarted = context.startAt !== "working" && facts.work.tip === WORK.tip;
  if (job.land === "merge") return;
  assert(!job.verify || checks.includes(facts.work.tip) || wasRestarted, "it lands files that were not checked");
}

const passedBy = (...gates) =>
  gates.map((gate) => ({ gate, on: gate === "change" ? WORK.id : WORK.tip, passed: true, detail: "" }));
const COLLECTED = {
  workspace: WORKTREE,
  work: WORK,
  change: collected().change,
  verdicts: passedBy("secrets", "change"),
};
const CHECKED = { ...COLLECTED, verdicts: passedBy("secrets", "change", "check") };
const LANDED = { ...CHECKED, ending: SUCCEEDED, landings: [{ attempt: 0, commit: "abc" }] };
const runOf = (step) => ({ step, id: "run" });

/** Each way in which a daemon can leave a task: its stage, its facts, and whether it has a live run. */
const LEFT = {
  "its setup": ["working", { workspace: WORKTREE, run: runOf("setup") }, true],
  "an attempt": ["working", { workspace: WORKTREE, run: runOf("attempt"), attemptRunId: "run" }, true],
  "a back-off": ["working", { workspace: WORKTREE, ending: FAILED, retryAt: 5000 }],
  judging: ["gating", COLLECTED],
  "judging work outside git": ["gating", { ...COLLECTED, work: { ...WORK, tip: null } }],
  "its check": ["gating", { ...COLLECTED, red: { workId: "earlier" }, run: runOf("trial") }, true],
  "the end of its check": ["gating", { ...COLLECTED, red: { workId: "earlier" }, run: runOf("trial") }],
  "its landing": ["landing", COLLECTED],
  "its check in the merge queue": [
    "gating",
    { ...COLLECTED, run: runOf("trial"), entry: { joinedAt: 0, checking: CANDIDATE, checked: [], exit: null } },
    true,
  ],
  "the rewriting of a lock file": ["working", { ...COLLECTED, run: runOf("relock") }, true],
  "a post-mortem": ["recovering", { ...COLLECTED, ending: FAILED }],
  "a takeover": ["recovering", { ...COLLECTED, ending: { ...FAILED, cause: "taken-over" } }],
  "its hook": ["closing", { ...LANDED, run: runOf("hook") }, true],
  "tidying up": ["closing", { ...LANDED, run: runOf("hook") }],
};

const restarts = Object.entries(LEFT).map(([name, [stage, facts, adopted]]) => {
  const moves = { cancel: CANCEL, ...(name === "its hook" && { tell: TELL }) };
  const request = { ...MERGING, hooks: HOOKS, retries: 0 };
  return [`restarted in ${name}`, scenario(request, moves, { stage, facts, adopted })];
});

const atRest = (move) => (snapshot, now) =>
  snapshot.hasTag("running") || snapshot.context.facts.round > 0 ? undefined : when(() => true, move)(snapshot, now);

const COMMANDS = {
  tell: atRest(TELL),
  cancel: atRest(CANCEL),
  approve: atRest({ type: "approve", work: WORK }),
  retry: atRest({ type: "retry", redo: false }),
  "take up": atRest({ type: "takeUp" }),
  undo: atRest({ type: "undo", by: "revert" }),
  dismiss: atRest({ type: "dismiss" }),
  "take over": atRest({ type: "takeOver" }),
};

const ofLoan = (type, more) => (snapshot, now) =>
  snapshot.children.loan && { type, runs: [], ...(typeof more === "function" ? more(now) : more) };
const returned = (now) => {
  const run = newRun(assignmentOf({}).spec, { now: () => now, epoch: () => now });
  return { run: { ...run, end: { outcome: "succeeded", ms: 1 } }, commit: "theirs", ending: null };
};
const LENDS = { more: { lends: { ownSlots: 1, leaseMs: 1000 } } };
const stopFor = (reason) => when(({ facts }) => !facts.stop, { type: "stop", stop: { reason, detail: "" } });
const LOAN = {
  "files pushed": ends("pushWork", "ours"),
  "files kept": throws("pushWork"),
  taken: ofLoan("loan.changed", { isHeld: true }),
  dropped: ofLoan("loan.changed", { isHeld: false }),
  recalled: ofLoan("loan.recalled"),
  returned: ofLoan("loan.returned", returned),
};

testPaths("iteration", {
  "a loan": scenario({}, { ...LOAN, stopped: stopFor("cancelled"), drain: { type: "drain" } }, LENDS),
  "a loan that was out, of a loop that is lost": scenario(
    {},
    { lost: stopFor("lease-lost") },
    { ...LENDS, facts: { loan: { id: "loan", messages: 0, runs: [] } } },
  ),
  "failures and retries": scenario(
    { retries: 1 },
    {
      refused: { type: "refused" },
      "limited elsewhere": ends("prepare", { limitedUntil: 1000 }),
      unprepared: throws("prepare"),
      unnoted: throws("noteBefore"),
      failed,
      limited: examined({ interruption: { cause: "limit", until: null } }),
      unsettled: throws("settle"),
      drain: { type: "drain" },
    },
  ),
  "dependencies that conflict": scenario({}, { unprepared: throws("prepare") }, { more: { dependencies: [{}] } }),
  "a takeover": scenario(
    { retries: 0 },
    {
      cancel: CANCEL,
      stop: order("cancelled"),
      drain: { type: "drain" },
      tell: TELL,
      "taken over": examined({ takenOver: true }),
      unsettled: throws("settle"),
    },
  ),
  "a kept branch that must change": scenario(
    { workspace: "worktree", retries: 0, hooks: HOOKS },
    {
      answered: only("task", () => ({ type: "answered" })),
      spent: { type: "spent" },
      windows: { type: "windows", agent: "claude", windows: [] },
      wrapUp: { type: "wrapUp", leftMs: 1000 },
      uncollected: throws("collect"),
      unchanged: ends("collect", collected([])),
    },
    { more: { expectsChange: true } },
  ),
  "a failed check": scenario(
    { verify: "check", retries: 0 },
    {
      "not found": trialEnds(red({ exitCode: 127 })),
      overlapped: trialEnds(red({ overlapped: true }), "verify"),
      unclosed: throws("closeTrial"),
      unopened: throws("openTrial"),
      stop: order("cancelled"),
    },
  ),
  "a check whose workspace needs its setup": scenario(
    { verify: "check", workspace: "worktree", retries: 0 },
    {
      cold: when(({ facts }) => facts.run?.step !== "trial", ends("openTrial", { cwd: "/scratch", setup: "install" })),
      spent: only("setup", () => ({ type: "spent" })),
      windows: only("setup", () => ({ type: "windows", agent: "command", windows: [] })),
      "setup failed": when(({ facts }) => facts.run?.step === "trial", ends("openTrial", null)),
      stop: order("cancelled"),
    },
  ),
  "a red entry": scenario(
    { ...MERGING, retries: 0 },
    { red: when(({ facts }) => facts.trials.length < 3 && !(facts.entry && facts.red), trialEnds(red())) },
  ),
  "a wait for a slot": scenario({}, { drain: { type: "drain" } }, { facts: { leftQueue: { why: "outdated" } } }),
  "a check that the queue no longer needs": scenario(MERGING, {
    unneeded: inQueue(({ facts }) => facts.entry.checking, { type: "queue.stopCheck" }),
    "landed with others": inQueue(() => true, leaves("landed", { commit: "abc" })),
    unopened: throws("openTrial"),
    tell: TELL,
  }),
  "trouble in the queue": scenario(
    { land: "merge", retries: 0 },
    {
      conflict: inQueue(() => true, leaves("conflict", { detail: "both changed it" })),
      unmerged: inQueue(() => true, leaves("failed", { detail: "git refused" })),
      blocked: inQueue(() => true, leaves("blocked", { detail: "a file is in the way" })),
      "still blocked": ends("findObstacle", "a file is in the way"),
      unseen: throws("findObstacle"),
      drain: { type: "drain" },
      cancel: CANCEL,
      "too late": (snapshot) =>
        snapshot.matches({ running: { queuePlace: "withdrawing" } }) ? leaves("landed", { commit: "abc" }) : undefined,
    },
  ),
  "a message that comes as it lands": scenario(
    { land: "merge" },
    {
      tell: TELL,
      "too late": (snapshot) =>
        snapshot.matches({ running: { queuePlace: "withdrawing" } }) ? leaves("landed", { commit: "abc" }) : undefined,
    },
  ),
  "conflicts in lock files": scenario(
    { land: "merge", retries: 0 },
    {
      "lock files conflict": when(
        ({ facts }) => facts.run?.step === "attempt" && facts.attempt === 1,
        ends("collect", { ...collected(), ending: { ...FAILED, reason: "conflict" }, relock: "relock" }),
      ),
      unlocked: only("setup", failed),
      spent: only("setup", () => ({ type: "spent" })),
      windows: only("setup", () => ({ type: "windows", agent: "command", windows: [] })),
      stop: order("cancelled"),
    },
  ),
  "review and approval": scenario(
    { land: "merge", review: "codex", approve: true, retries: 1 },
    {
      "sent back": trialEnds({ output: "No.\nVERDICT: FAIL" }),
      "no verdict": trialEnds(red({ output: "" })),
      spent: only("review", () => ({ type: "spent" })),
      windows: only("review", () => ({ type: "windows", agent: "codex", windows: [] })),
      cancel: CANCEL,
      overspend: order("cost"),
    },
  ),
  "a pull request": scenario(
    { verify: "check", land: "pr", retries: 1 },
    {
      red: ends("watch", { result: "ended", ending: { ...FAILED, reason: "checks" }, feedback: "Mend it." }),
      pending: ends("watch", { result: "pending" }),
      "moved on": ends("watch", { result: "behind" }),
      unwatched: throws("watch"),
      merged: ends("publish", { result: "ended", ending: SUCCEEDED }),
      "others pushed": ends("publish", { result: "behind" }),
      "rate limit": ends("publish", { result: "unavailable", until: 60_000, detail: "a rate limit" }),
      unpushed: throws("publish"),
      cancel: CANCEL,
    },
    { stage: "landing", facts: { ...CHECKED, pullRequest: PULL } },
  ),
  "an outage that goes on": scenario(
    { land: "pr" },
    { "still down": ends("publish", { result: "unavailable", until: null, detail: "no answer" }), tell: TELL },
    { stage: "landing", facts: { ...COLLECTED, forgeDownSince: 0 } },
  ),
  "a reviewer that is down": scenario(
    { ...MERGING, review: "codex" },
    {
      down: when(
        ({ facts }) => facts.trials.length < 2,
        trialEnds(red({ interruption: { cause: "outage", until: null } }), "review"),
      ),
      drain: { type: "drain" },
      cancel: CANCEL,
    },
  ),
  "finished work": scenario(MERGING, {}, { facts: { work: WORK, workspace: WORKTREE, red: { workId: "earlier" } } }),
  "orders to stop": scenario(
    { ...MERGING, hooks: HOOKS, retries: 1 },
    { failed: only("task", failed), cancel: CANCEL, overspend: order("cost") },
  ),
  "a cancel or a message as it is handed back": scenario(
    {},
    { refused: { type: "refused" }, cancel: CANCEL, tell: TELL },
  ),
  steering: scenario(MERGING, {
    tell: TELL,
    budgets: { type: "budgets", budgets: { cost: 5 } },
    overstepped: { type: "overstepped", route: "stop" },
    overspend: order("cost"),
  }),
  "commands to work that waits": scenario({ approve: true }, COMMANDS, { atRest: true }),
  "commands to work whose agent has asked": scenario({}, COMMANDS, {
    atRest: true,
    facts: {
      work: WORK,
      workspace: WORKTREE,
      report: { status: "blocked", detail: "?", notes: [], next: [], account: "" },
    },
  }),
  "commands to work that could not land": scenario(
    { land: "merge" },
    { ...COMMANDS, refused: inQueue(() => true, leaves("failed", { detail: "git refused" })) },
    { atRest: true },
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
  ...Object.fromEntries(restarts),
});
