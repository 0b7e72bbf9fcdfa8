import { expect, test } from "vitest";
import { createActor, createEmptyActor } from "xstate";
import { getAdjacencyMap } from "xstate/graph";
import { Timers } from "../../../src/actors/timers.ts";
import { edgeId, MACHINES, stateId } from "../../../src/inspect/chart.ts";
import { VirtualClock } from "../../../src/inspect/virtual-clock.ts";
import { effect } from "./effect.js";

/** A timer that is further off than this many others is not waited for. */
const MOST_TIMERS = 12;

/**
 * Declares the model-based tests of one machine. Each scenario is a traversal with:
 * - `input(time)`;
 * - `moves`: named events, or functions of the snapshot and the time that give one or nothing;
 * - `view(context)`: the part of the context that tells two states apart;
 * - `waits`: the delays to wait for, if not all;
 * - `holds(snapshot, path)`: assertions on every state, given the moves that led to it;
 * - `atRest(snapshot)`: what must stay within reach from every state. By default, a final state.
 *
 * Each child actor is replaced by a stand-in that only a move can end, unless `standIns` has another for it.
 *
 * Coverage counts only what real actors did, and a timer fires only by their clock reaching it.
 */
export function testPaths(name, scenarios, { machine: real = MACHINES[name], standIns } = {}) {
  const children = Object.keys(real.implementations.actors).map((src) => [src, effect()]);
  const machine = real.provide({ actors: { ...Object.fromEntries(children), ...standIns } });
  const covered = new Map();
  const coverageOf = (title) => {
    if (!covered.has(title)) covered.set(title, run(machine, scenarios[title]));
    return covered.get(title);
  };

  test.each(Object.keys(scenarios))(`${name}, %s: real actors follow every path, and none is a dead end`, (title) => {
    expect(coverageOf(title).size).toBeGreaterThan(0);
  });

  test(`the paths cover every state and transition of the ${name} machine`, () => {
    const seen = new Set(Object.keys(scenarios).flatMap((title) => [...coverageOf(title)]));
    const states = statesUnder(real.root);
    const edges = [real.root, ...states].flatMap(({ transitions, always = [] }) =>
      [...transitions.values(), always].flat(),
    );
    const missed = [
      ...states.filter((state) => !seen.has(stateId(state))).map((state) => `state ${stateId(state)}`),
      ...edges
        .filter((edge) => !seen.has(edgeId(edge)))
        .map((edge) => `${edgeId(edge)} ${edge.eventType} → ${edge.target?.[0]?.key ?? "itself"}`),
    ];
    expect(missed).toEqual([]);
  });
}

function statesUnder(parent) {
  return Object.values(parent.states).flatMap((state) => [state, ...statesUnder(state)]);
}

/** The move, made only where `allowed(context)` holds. */
export function when(allowed, move) {
  return (snapshot, now) => {
    if (!allowed(snapshot.context)) return undefined;
    return typeof move === "function" ? move(snapshot, now) : move;
  };
}

/** The move in which a child ends with this output. */
export function ends(actorId, output) {
  return (snapshot, now) => {
    const child = snapshot.children[actorId];
    if (child?.getSnapshot().status !== "active") return undefined;
    const value = typeof output === "function" ? output(child.getSnapshot().context, now) : output;
    return { type: `xstate.done.actor.${actorId}`, actorId, output: value };
  };
}

/** The move in which a child throws. */
export function throws(actorId) {
  const event = { type: `xstate.error.actor.${actorId}`, actorId, error: new Error("it broke") };
  return (snapshot) => (snapshot.children[actorId] ? event : undefined);
}

function run(machine, scenario) {
  const { holds = () => {}, view = () => null, atRest = ({ status }) => status === "done" } = scenario;
  const keyOf = (snapshot) => JSON.stringify([snapshot.value, view(snapshot.context)]);
  const model = modelOf(machine, scenario);
  const graph = getAdjacencyMap(model, {
    events: model.movesFrom,
    serializeState: ({ snapshot }) => keyOf(snapshot),
    serializeEvent: ({ type }) => type,
    stopWhen: ({ snapshot }) => snapshot.status !== "active",
    limit: 50_000,
  });
  const nodes = Object.values(graph);
  const steps = nodes.flatMap(({ transitions }) => Object.values(transitions).map(({ state }) => state));
  for (const { snapshot, path } of steps) {
    try {
      if (snapshot.status === "error") throw snapshot.error;
      holds(snapshot, path);
    } catch (error) {
      error.message = `After ${describe(path)}: ${error.message}`;
      throw error;
    }
  }
  expect(deadEnds(nodes, keyOf, atRest).slice(0, 1).map(describe), "no end can be reached after").toEqual([]);

  // One path for each combination of transitions that a move can take.
  const distinct = new Map(steps.toReversed().map((step) => [step.edges, step]));
  return new Set([...distinct.values()].flatMap(({ path }) => replay(machine, scenario, path, keyOf)));
}

/** The pure machine with its pending timers, so that the traversal takes timed transitions only in a possible order. */
function modelOf(machine, { input, moves, waits }) {
  const empty = createEmptyActor();
  let current;
  const time = { now: () => current.now, epoch: () => current.now };
  empty.system.inspect((event) => {
    if (event.type === "@xstate.microstep") current.edges += `${event._transitions.map(edgeId).join()};`;
  });
  const scope = {
    self: Object.create(empty, { getSnapshot: { value: () => current.snapshot } }),
    system: empty.system,
    defer() {},
    stopChild() {},
    actionExecutor({ type, params }) {
      if (type === "xstate.cancel") current.timers = current.timers.filter(({ id }) => id !== params.sendId);
      if (type !== "xstate.raise" || params.delay === undefined || params.delay === Infinity) return;
      const timer = { id: params.id, event: params.event, due: current.now + Math.max(0, params.delay) };
      current.timers = [...current.timers, timer].sort((a, b) => a.due - b.due);
    },
  };
  const send = (event) => {
    current.snapshot = machine.transition(current.snapshot, event, scope);
  };
  const waitFor = (timer) => {
    let fired = 0;
    for (; current.timers.includes(timer) && current.snapshot.status === "active" && fired < MOST_TIMERS; fired++) {
      const [next, ...timers] = current.timers;
      Object.assign(current, { now: next.due, timers });
      send(next.event);
    }
    return fired;
  };

  return {
    getInitialSnapshot() {
      current = { now: 0, timers: [], path: [], edges: "" };
      current.snapshot = machine.getInitialSnapshot(scope, input(time));
      return current;
    },
    movesFrom: ({ snapshot, timers, now }) => [
      ...Object.entries(moves)
        .map(([type, move]) => ({ type, event: typeof move === "function" ? move(snapshot, now) : move }))
        .filter(({ event }) => event),
      ...timers
        .filter(({ id }) => waits?.includes(id.split(".")[2]) ?? true)
        .map((timer) => ({ type: timer.id.replace("xstate.", ""), timer })),
    ],
    transition(from, { type, event, timer }) {
      current = { ...from, edges: "" };
      const fired = timer ? waitFor(timer) : send(event);
      current.path = [...from.path, { type, event, fired, now: current.now, snapshot: current.snapshot }];
      return current;
    },
  };
}

/** Walks a real actor along the path, and gives the ids of the states and transitions that it went through. */
function replay(machine, { input }, path, keyOf) {
  const seen = [];
  const clock = new VirtualClock();
  const inspect = ({ type, snapshot, _transitions: taken }) => {
    if (type !== "@xstate.microstep") return;
    seen.push(...snapshot._nodes.map(stateId), ...taken.flatMap((edge) => [edgeId(edge), stateId(edge.source)]));
  };
  const timers = new Timers(clock, () => {}, clock);
  const actor = createActor(machine, { clock: timers, inspect, input: input(clock) }).start();
  for (const { event, fired = 0, now, snapshot } of path) {
    const child = actor.getSnapshot().children[event?.actorId];
    if (child) child.send({ ...event, type: event.error ? "reject" : "resolve" });
    else if (event) actor.send(event);
    for (let count = 0; count < fired; count++) clock.step(Infinity);
    expect([keyOf(actor.getSnapshot()), clock.now()], describe(path)).toEqual([keyOf(snapshot), now]);
  }
  actor.stop();
  return seen;
}

/** The paths to the states from which no moves lead to a state of rest. */
function deadEnds(nodes, keyOf, atRest) {
  const ways = nodes.map(({ state, transitions }) => ({
    ...state,
    key: keyOf(state.snapshot),
    next: Object.values(transitions).map((move) => keyOf(move.state.snapshot)),
  }));
  const ending = new Set(ways.filter(({ snapshot }) => atRest(snapshot)).map(({ key }) => key));
  for (let known = -1; known < ending.size; ) {
    known = ending.size;
    for (const { key, next } of ways) if (next.some((to) => ending.has(to))) ending.add(key);
  }
  return ways.filter(({ key }) => !ending.has(key)).map(({ path }) => path);
}

function describe(path) {
  return path.map(({ type }) => type).join(", ");
}
