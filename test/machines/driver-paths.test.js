import { assert } from "vitest";
import { NO_USAGE } from "../../src/contract/usage.ts";
import { NO_LEFTOVERS } from "../../src/machines/driver/context.ts";
import { NO_OUTLOOK } from "../../src/machines/driver/facts.ts";
import { phaseOf } from "../../src/machines/driver/observe.ts";
import { newRun } from "../../src/machines/worker/actions.ts";
import { effect } from "./support/effect.js";
import { assignmentOf, claimOf, driverFacts, IN_LOOP, jobOf, loopOf } from "./support/facts.js";
import { ends, testPaths, throws, when } from "./support/paths.js";

const [A, B] = ["a", "b"].map((id) => claimOf(jobOf(id, {}, IN_LOOP)));
const CLOSING = { changed: true, markerSeen: false };
const HALTED = { ended: true, stop: { stopped: "failures", detail: "too many" } };

const inputOf = (iteration) => iteration.getSnapshot().context;
const actorOf = ({ iterations }, taskId) => iterations.find((iteration) => inputOf(iteration).job.id === taskId);
const event = (type, more) => ({ [type]: { type, ...more } });
const from = (taskId, type, more) => when((context) => actorOf(context, taskId), { type, taskId, ...more });
const ofIteration = (taskId, move) => (snapshot, now) => {
  const iteration = actorOf(snapshot.context, taskId);
  return iteration && move(iteration.id)(snapshot, now);
};
const taskEnds = (taskId, status, closing = CLOSING) =>
  ofIteration(taskId, (id) => ends(id, ({ facts }) => ({ taskId, closing, facts: { ...facts, ending: { status } } })));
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
  "a succeeded": taskEnds("a", "succeeded"),
};

function scenario(input, moves, waits) {
  return {
    input: (time) => ({
      environment: { time, newId: () => "run", random: () => 0 },
      ...{ concurrency: 1, tickMs: 30_000, pollMs: 2000, persistent: true, saved: null, inherited: [] },
      sourceWorker: () => assignmentOf({}),
      ...input,
    }),
    moves: { ...ENDING, ...moves },
    waits: ["nextTurn", ...waits],
    view: ({ iterations, loop, parks, clients }) => [
      iterations.map(inputOf).map(({ job, startAt }) => [job.id, startAt]),
      ...[clients, [...parks.keys()]],
      loop && [loop.stop !== null, loop.ended, Math.min(loop.iterations, 1), loop.open],
    ],
    holds,
  };
}

function holds(snapshot) {
  const { status, value, children, context } = snapshot;
  const { iterations, parks, concurrency, loop } = context;
  assert(iterations.filter((actor) => !inputOf(actor).job.immediate).length <= concurrency, "too many at once");
  if (iterations.length === 0) assert.equal(phaseOf(snapshot) === "stopped", status === "done");
  if (status !== "active") return;
  const { lifetime, goal, supervisor, parking } = value.running;
  if (lifetime === "draining" && goal.active) assert(loop.stop !== null, "a loop works on during a drain");
  assert.equal(supervisor === "busy", iterations.length > 0);
  assert.equal(parking === "someParked", parks.size > 0);
  assert.equal(Boolean(goal.active), loop?.ended === false);
  assert.sameMembers(
    Object.keys(children).filter((id) => /^(iteration|park)\./.test(id)),
    [...iterations, ...parks.values()].map(({ id }) => id),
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

const scenarios = {
  "intake and claims": scenario(
    {},
    {
      ...event("pause"),
      ...event("resume"),
      ...event("queued"),
      "a claimed": claims(A),
      "a claimed, and no more": claims(A, undefined, false),
      "a handed back": taskEnds("a", "failed", null),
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
      withdrawn: { type: "withdrawn", taskId: "b" },
      crashed: ofIteration("a", throws),
    },
    [],
  ),
  "two tasks": scenario(
    { concurrency: 2, inherited: [A, B] },
    { "b crashed": ofIteration("b", throws), "b succeeded": taskEnds("b", "succeeded") },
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
  "a plan": scenario(
    withLoop("plan", { iterations: 1 }),
    {
      ...fed("queued"),
      ...fed("waiting"),
      ...fed("dry"),
      ...event("loop.set", { rules: { failures: 5 } }),
      unreadable: throws("feed"),
      "a claimed": claims(A, withinRules),
      withdrawn: { type: "withdrawn", taskId: "b" },
    },
    [],
  ),
  "a task that ends while the source is read": scenario(
    { ...withLoop("queue"), concurrency: 2, inherited: [A] },
    { ...fed("waiting"), ...fed("dry") },
    ["poll"],
  ),
  "a limit on spend": scenario(
    { ...withLoop("queue", { costUsd: 1 }), inherited: [A] },
    {
      ...fed("dry"),
      spent: from("a", "spent"),
      attempted: from("a", "attempted", { usage: { ...NO_USAGE, costUsd: 1 } }),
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
  "a first loop": scenario({ persistent: false }, event("loop.start", { loop: loopOf("repeat") }), []),
};

testPaths("loop", scenarios, { standIns: { park } });
