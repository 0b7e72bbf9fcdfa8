// Tests an adapter of your own: xstate/graph lists the paths through a model of the agent, and each is played to the
// worker on a virtual clock. Wherever the agent falls silent, the right budget must end it.

import assert from "node:assert/strict";
import { setImmediate } from "node:timers/promises";
import { outputEvent, runOf, VirtualClock, watching, workerMachine, workerOptions } from "unwedge/worker";
import { createActor, createMachine } from "xstate";
import { getShortestPaths } from "xstate/graph";

/** The adapter under test: from the agent's messages to the worker's events. */
function adapt({ type }) {
  if (type === "token") return [{ type: "text", text: "word" }];
  if (type === "call") return [{ type: "tool-start", id: "1", call: { name: "shell", input: "make" } }];
  if (type === "return") return [{ type: "tool-end", id: "1", output: "", failed: false }];
  return type === "finish" ? [{ type: "result", fault: null }] : [];
}

const agent = createMachine({
  initial: "asked",
  states: {
    asked: { on: { token: "writing" } },
    writing: { on: { call: "calling", finish: "finished" } },
    calling: { on: { return: "returned" } },
    returned: { on: { token: "writing" } },
    finished: {},
  },
});
const REASONS = {
  asked: "first-token",
  writing: "no-progress",
  calling: "tool",
  returned: "no-progress",
  finished: null,
};

/** The test sends the events itself, so the source only stays open. */
const silent = () => ({ [Symbol.asyncIterator]: () => ({ next: () => new Promise(() => {}) }) });

for (const { state, steps } of getShortestPaths(agent)) {
  const clock = new VirtualClock();
  const worker = createActor(workerMachine.provide(watching(silent)), workerOptions({ clock })).start();
  for (const { event } of steps) worker.send(outputEvent(worker.getSnapshot(), adapt(event)));
  while (worker.getSnapshot().status === "active" && clock.step(Infinity)) await setImmediate();
  assert.equal(runOf(worker.getSnapshot()).reason, REASONS[state.value]);
  console.log(`silent when ${state.value}: ${REASONS[state.value] ?? "its result stands"}`);
}
