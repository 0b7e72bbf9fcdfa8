import { assert } from "vitest";
import { NO_USAGE } from "../../src/contract/usage.ts";
import { NO_LEFTOVERS } from "../../src/machines/driver/context.ts";
import { NO_OUTLOOK } from "../../src/machines/driver/facts.ts";
import { phaseOf } from "../../src/machines/driver/observe.ts";
import { newRun } from "../../src/machines/worker/actions.ts";
import { effect } from "./support/effect.js";
import { assignmentOf, claimOf, driverFacts, IN_LOOP, jobOf, loopOf, WORKTREE } from "./support/facts.js";
import { ends, testPaths, throws, when } from "./support/paths.js";

const A_DOLLAR = { ...NO_USAGE, costUsd: 1 };
const [A, B, C, D] = ["a", "b", "c", "d"].map((id) => claimOf(jobOf(id, {}, IN_LOOP)));
const HALTED = { ended: true, stop: { stopped: "failures", detail: "too many" } };

const inputOf = (task) => task.getSnapshot().context;
const actorOf = ({ tasks }, taskId) => tasks.find((task) => inputOf(task).job.id === taskId);
const event = (type, more) => ({ [type]: { type, ...more } });
const from = (taskId, type, more) => when((context) => actorOf(context, taskId), { type, taskId, ...more });
const ofTask = (taskId, move) => (snapshot, now) => {
  const task = actorOf(snapshot.context, taskId);
  return task && move(task.id)(snapshot, now);
};
const taskEnds = (taskId) => from(taskId, "rested");
const claims = (claim, may = () => true, more = true) =>
  when(
    (context) => !actorOf(context, claim.job.id) && may(context),
    ends("claim", { claims: [claim], more, backlog: 0 }),
  );
const withinRules = ({ loop }) => !loop.stop && (loop.iterations < 1 || loop.open.length > 0);
const sourceEnds = (end) => ends("source", ({ spec, time }) => ({ ...newRun(spec, time), end }));

// A drain leads to the end from every state, so these moves also show that none can keep the daemon from stopping.
const ENDING = {
  ...event("drain", { now: false }),
  "none claimed": ends("claim", { claims: [], more: false, backlog: 0 }),
  "a succeeded": taskEnds("a"),
};

function scenario(input, moves, waits) {
  return {
    input: (time) => ({
      environment: { time, newId: () => "run", random: () => 0 },
      ...{ concurrency: 1, tickMs: 30_000, pollMs: 2000, persistent: true, saved: null, inherited: [] },
      loopTasks: new Map(),
      sourceWorker: () => assignmentOf({}),
      ...input,
    }),
    moves: { ...ENDING, ...moves },
    waits: ["nextTurn", ...waits],
    view: ({ tasks, spares, loop, parks, clients, windows, backlog }) => [
      spares.length,
      tasks.map(inputOf).map(({ job, startAt }) => [job.id, startAt]),
      ...[clients, [...parks.keys()], windows, backlog],
      loop && [loop.stop !== null, loop.ended, Math.min(loop.iterations, 1), loop.open],
    ],
    holds,
  };
}

function holds(snapshot) {
  const { status, value, children, context } = snapshot;
  const { tasks, parks, spares, concurrency, loop } = context;
  assert(spares.length === 0 || loop?.ended === false, "a spare workspace outlives its loop");
  assert(tasks.filter((actor) => !inputOf(actor).job.immediate).length <= concurrency, "too many at once");
  if (tasks.length === 0) assert.equal(phaseOf(snapshot) === "stopped", status === "done");
  if (status !== "active") return;
  const { lifetime, goal, supervisor, parking } = value.running;
  if (lifetime.draining && goal.active) assert(loop.stop !== null, "a loop works on during a drain");
  assert.equal(supervisor === "busy", tasks.length > 0);
  assert.equal(parking === "someParked", parks.size > 0);
  assert.equal(Boolean(goal.active), loop?.ended === false);
  assert.sameMembers(
    Object.keys(children).filter((id) => /^(task|park)\./.test(id)),
    [...tasks, ...parks.values()].map(({ id }) => id),
  );
}

const withLoop = (...loop) => ({ saved: driverFacts({ loop: loopOf(...loop) }) });
const fed = (result) => ({
  [result]: ends("feed", { result, ...NO_LEFTOVERS, ...NO_OUTLOOK, skipped: [], ended: [] }),
});

/** An agent that stays parked until a move ends its actor. */
const park = {
  ...effect(),
  getInitialSnapshot: (scope, input) => ({
    ...effect().getInitialSnapshot(scope, input),
    matches: (state) => state === "parked",
    can: () => true,
  }),
};

/** A task that is all but over. It succeeds, unless it is "c", which goes back to its queue. */
const task = {
  ...effect(),
  getInitialSnapshot: (scope, { facts, ...input }) => ({
    ...effect().getInitialSnapshot(scope, {
      ...input,
      facts: { ...facts, ending: { status: "succeeded" }, loop: facts.loop && { ...facts.loop, usage: A_DOLLAR } },
      closing: input.job.id === "c" ? null : { changed: true, markerSeen: false },
    }),
    hasTag: (tag) => ({ settling: "b", wantsSlot: "d" })[tag] === input.job.id,
  }),
};

const scenarios = {
  "intake and claims": scenario(
    {},
    {
      ...event("pause"),
      ...event("resume"),
      ...event("queued"),
      "a claimed": claims(A),
      "a claimed, and no more": claims(A, undefined, false),
      ...event("concurrency.set", { concurrency: 1 }),
      "claim failed": throws("claim"),
    },
    ["poll"],
  ),
  "a daemon that leaves once idle": scenario(
    { persistent: false },
    {
      ...event("pause"),
      ...event("resume"),
      ...event("queued"),
      came: when(({ clients }) => clients === 0, { type: "client.came" }),
      left: when(({ clients }) => clients === 1, { type: "client.left" }),
    },
    ["idleExit"],
  ),
  "restarted while paused": scenario({ saved: driverFacts({ paused: true }), tickMs: 1000 }, event("leave"), ["tick"]),
  "a task that starts at once": scenario(
    { persistent: false },
    {
      start: when(({ iteration }) => iteration === 0, { type: "start", claim: claimOf(jobOf("a", { now: true })) }),
      "stop now": { type: "drain", now: true },
      attempted: from("a", "attempted", { usage: NO_USAGE }),
      withdrawn: { type: "task.changed", taskId: "b", status: "cancelled", facts: null },
      crashed: ofTask("a", throws),
    },
    [],
  ),
  "two tasks": scenario(
    { concurrency: 2, inherited: [A, B] },
    { "b crashed": ofTask("b", throws), "b succeeded": taskEnds("b") },
    [],
  ),
  "a task that is handed back": scenario({ inherited: [C] }, { "c rested": taskEnds("c") }, []),
  "a task that wants its slot again": scenario(
    { inherited: [D] },
    { wanted: from("d", "slot.wanted"), "d succeeded": taskEnds("d") },
    [],
  ),
  "a result that cannot be saved": scenario(
    { inherited: [B] },
    { "b succeeded": taskEnds("b"), "stop now": { type: "drain", now: true } },
    ["settlingPatience"],
  ),
  "cancellations for a queue that is down": scenario(
    {},
    {
      ...event("cancellation.kept"),
      delivered: ends("deliverCancellations", 0),
      "one left": ends("deliverCancellations", 1),
      undelivered: throws("deliverCancellations"),
    },
    ["deliverAgain"],
  ),
  "a queue that was halted for its cost": scenario(
    { ...withLoop("queue", {}, { ended: true, stop: { stopped: "max-cost" } }), persistent: false },
    { ...event("loop.dismiss"), ...event("queued") },
    [],
  ),
  "a halted plan whose last task is retried": scenario(
    withLoop("plan", {}, { ...HALTED, outlook: { planSize: { total: 1, doneByOthers: 0 }, passedOver: [] } }),
    event("task.changed", { taskId: "a", status: "succeeded", facts: { loop: { id: "loop", usage: NO_USAGE } } }),
    [],
  ),
  parking: scenario(
    { inherited: [A], saved: driverFacts({ parks: { codex: { until: 0, strikes: 0, trial: "gone" } } }) },
    {
      limited: from("a", "interrupted", { agent: "claude", cause: "limit", until: 500, detail: "at its limit" }),
      admit: from("a", "admit", { agents: ["claude", "codex"], ignoreParking: false }),
      answered: from("a", "trial.passed"),
      "claude works": ends("park.claude"),
      "codex works": ends("park.codex"),
    },
    [],
  ),
  "the merge queue": scenario(
    { inherited: [A] },
    {
      ...Object.fromEntries(
        ["queue.join", "queue.checked", "queue.withdraw", "queue.blocked", "checks.clashed"].map((type) => [
          type,
          from("a", type, { line: "main" }),
        ]),
      ),
    },
    [],
  ),
  "a plan": scenario(
    withLoop("plan", { iterations: 1 }),
    {
      ...fed("queued"),
      ...fed("waiting"),
      ...fed("dry"),
      ...event("loop.set", { rules: { failures: 5 } }),
      unreadable: throws("feed"),
      "a claimed": claims(A, withinRules),
      withdrawn: { type: "task.changed", taskId: "b", status: "cancelled", facts: null },
    },
    [],
  ),
  "a task that ends while the source is read": scenario(
    { ...withLoop("queue"), concurrency: 2, inherited: [A] },
    { ...fed("waiting"), ...fed("dry") },
    ["poll"],
  ),
  "a spare workspace": scenario(
    {
      ...withLoop("plan", {}, { outlook: { planSize: { total: 5, doneByOthers: 0 }, passedOver: [] } }),
      concurrency: 2,
      inherited: ["a", "b"].map((id) => claimOf(jobOf(id, {}, { ...IN_LOOP, land: "merge" }), { workspace: WORKTREE })),
    },
    {
      begun: from("a", "attempt.begun"),
      "b succeeded": taskEnds("b"),
      "set up": ends("spare.0"),
      broke: throws("spare.0"),
    },
    [],
  ),
  "a limit on spend": scenario(
    { ...withLoop("queue", { costUsd: 1 }), inherited: [A] },
    {
      ...fed("dry"),
      spent: from("a", "spent"),
      attempted: from("a", "attempted", { usage: A_DOLLAR }),
    },
    [],
  ),
  "a start and a stop": scenario(
    withLoop("plan", { stopAt: 1000 }, { startAt: 100 }),
    { ...fed("waiting"), "a claimed": claims(A, ({ loop }) => loop.iterations === 0 && !loop.startAt && !loop.stop) },
    ["untilStart", "untilWrapUp", "untilStop"],
  ),
  "a reserve": scenario(
    { ...withLoop("plan", { reserve: 20, timeMs: 5000 }), inherited: [A] },
    {
      ...fed("waiting"),
      "one left": ends("claim", { claims: [], more: false, backlog: 1, nextDueAt: null }),
      reported: from("a", "windows", {
        agent: "claude",
        windows: [{ name: "seven_day", usedPercent: 90, resetsAt: "2000-01-01T00:00:00Z" }],
      }),
    },
    [],
  ),
  "a source command": scenario(
    withLoop("command", { timeMs: 5000 }),
    {
      ...fed("dry"),
      listed: sourceEnds({ outcome: "succeeded" }),
      unlisted: sourceEnds({ outcome: "failed", detail: "exit code 1" }),
      unwatched: throws("source"),
    },
    ["sourceRetry", "maxTime"],
  ),
  "a source that is polled": scenario(
    withLoop("command", { timeMs: 5000 }, { source: { kind: "command", command: "list", pollMs: 3000 } }),
    { ...fed("dry"), listed: sourceEnds({ outcome: "succeeded" }) },
    ["askSourceAgain", "maxTime"],
  ),
  "a halted loop": scenario(
    { ...withLoop("repeat", {}, HALTED), persistent: false, inherited: [A] },
    {
      ...event("loop.resume"),
      ...event("loop.dismiss"),
      ...event("loop.set", { rules: { failures: 5 } }),
      ...event("loop.stop", { now: true }),
      ...event("loop.start", { loop: loopOf("repeat") }),
    },
    [],
  ),
  "a shared loop": scenario(
    {},
    {
      adopted: when(({ loop }) => !loop, {
        type: "loop.adopt",
        loop: loopOf("plan"),
        loopTasks: new Map(),
        iteration: 3,
      }),
      ...event("loop.lost", { loopId: loopOf("plan").id }),
    },
    [],
  ),
  "a first loop": scenario({ persistent: false }, event("loop.start", { loop: loopOf("repeat") }), []),
};

testPaths("loop", scenarios, { standIns: { park, task } });
