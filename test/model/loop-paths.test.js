import { expect } from "vitest";
import { NO_USAGE } from "../../src/contract/usage.ts";
import { claimOf, driverFacts, driverInput, IN_LOOP, jobOf, loopOf, order } from "./support/facts.js";
import { ends, testPaths, throws } from "./support/paths.js";

const [A, B] = ["a", "b"].map((id) => claimOf(jobOf(id, {}, IN_LOOP)));
const CLOSING = { changed: true, markerSeen: false };
const HALTED = { ended: true, stop: { stopped: "failures", detail: "too many" } };

const event = (type, more) => ({ [type]: { type, ...more } });
const when = (holds, move) => (snapshot, now) =>
  holds(snapshot.context) ? (typeof move === "function" ? move(snapshot, now) : move) : undefined;
const runs = (taskId) => (context) => context.slots.some((slot) => slot.taskId === taskId);
const from = (taskId, type, more) => when(runs(taskId), { type, taskId, ...more });
const taskEnds = (taskId, status, closing = CLOSING) =>
  ends(`iteration.${taskId}`, ({ facts }) => ({ taskId, closing, facts: { ...facts, ending: { status } } }));
const claims = (claim, may = () => true, more = true) =>
  when((context) => !runs(claim.job.id)(context) && may(context), ends("claim", { claims: [claim], more, backlog: 0 }));
const withinRules = ({ loop }) => !loop.stop && (loop.iterations < 1 || loop.open.length > 0);
const unasked = (taskId) => when(({ landing }) => !landing.includes(taskId), from(taskId, "land.request"));

// A drain leads to the end from every state, so these moves also show that none can keep the daemon from stopping.
const ENDING = {
  ...event("drain", { now: false }),
  "none claimed": ends("claim", { claims: [], more: false, backlog: 0 }),
  "a succeeded": taskEnds("a", "succeeded"),
};

function scenario(input, moves, waits) {
  return {
    input: (time) => driverInput({ time, newId: () => "run", random: () => 0 }, input),
    moves: { ...ENDING, ...moves },
    waits: ["breath", ...waits],
    view: ({ slots, landing, loop, parks, clients, paused }) => [
      ...[slots.map((slot) => slot.taskId), landing, clients, paused, Object.values(parks).map(({ trial }) => trial)],
      loop && [loop.stop !== null, loop.ended, Math.min(loop.iterations, 1), loop.open],
    ],
    holds,
  };
}

function holds({ status, value, children, context: { slots, landing, parks, concurrency, beat, loop } }) {
  const ids = slots.map((slot) => slot.taskId);
  expect(slots.filter((slot) => !slot.immediate).length).toBeLessThanOrEqual(concurrency);
  expect(ids).toEqual(
    expect.arrayContaining([...landing, ...Object.values(parks).flatMap(({ trial }) => trial ?? [])]),
  );
  expect(beat.phase === "stopped").toBe(status === "done");
  if (status !== "active") return;
  if (value.running.intake === "draining" && value.running.goal.active) expect(loop.stop).not.toBeNull();
  expect(
    Object.keys(children)
      .flatMap((id) => id.split("iteration.")[1] ?? [])
      .sort(),
  ).toEqual(ids.toSorted());
}

const withLoop = (...loop) => ({ saved: driverFacts({ loop: loopOf(...loop) }) });
const fed = (feed) => ({ [feed]: ends("feed", feed) });

testPaths("loop", {
  "intake and claims": scenario(
    {},
    {
      ...event("pause"),
      ...event("resume"),
      ...event("queued"),
      "a claimed": claims(A),
      "a claimed, and no more": claims(A, undefined, false),
      "a handed back": taskEnds("a", "failed", null),
      "claim failed": throws("claim"),
    },
    ["poll"],
  ),
  "a daemon that leaves once idle": scenario(
    { lasting: false },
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
    { lasting: false },
    {
      start: when(({ iteration }) => iteration === 0, { type: "start", claim: claimOf(jobOf("a", { now: true })) }),
      cancel: { ...order("cancelled"), type: "cancel", taskId: "a" },
      phase: from("a", "task.phase", { phase: "task" }),
      spent: from("a", "task.spent", { usage: NO_USAGE }),
      attempted: from("a", "task.attempted", { usage: NO_USAGE }),
      crashed: throws("iteration.a"),
    },
    [],
  ),
  "two tasks that land": scenario(
    { concurrency: 2, inherited: [A, B] },
    {
      "a asks": unasked("a"),
      "b asks": unasked("b"),
      "a leaves": from("a", "land.release"),
      "b crashed": throws("iteration.b"),
      "b succeeded": taskEnds("b", "succeeded"),
    },
    [],
  ),
  parking: scenario(
    { inherited: [A], saved: driverFacts({ parks: { codex: { until: 0, strikes: 0, trial: "gone" } } }) },
    {
      limited: from("a", "task.limited", { agent: "claude", until: 500, detail: "at its limit" }),
      admit: from("a", "task.admit", { agents: ["claude", "codex"], ignoreParking: false }),
      answered: from("a", "task.answered"),
    },
    ["reset"],
  ),
  "a plan": scenario(
    withLoop("plan", { iterations: 1 }),
    {
      ...fed("queued"),
      ...fed("waiting"),
      ...fed("dry"),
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
  "a source command": scenario(
    withLoop("command", { timeMs: 5000 }),
    {
      ...fed("dry"),
      listed: ends("source", { end: { outcome: "succeeded" } }),
      unlisted: ends("source", { end: { outcome: "failed", detail: "exit code 1" } }),
      unwatched: throws("source"),
    },
    ["sourceRetry", "maxTime"],
  ),
  "a halted loop": scenario(
    { ...withLoop("repeat", {}, HALTED), inherited: [A] },
    { ...event("resume"), ...event("loop.stop", { now: true }), ...event("loop.start", { loop: loopOf("repeat") }) },
    [],
  ),
  "a first loop": scenario({ lasting: false }, event("loop.start", { loop: loopOf("repeat") }), []),
});
