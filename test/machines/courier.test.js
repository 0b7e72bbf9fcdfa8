import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { createActor, fromPromise } from "xstate";
import { VirtualClock } from "../../src/inspect/virtual-clock.ts";
import { courierMachine } from "../../src/machines/courier.ts";

const HOUR = 3_600_000;

test.each([
  ["is down for hours", (now) => (now < 20 * HOUR ? { problem: "down" } : null), [null, null], 20],
  ["stays down", () => ({ problem: "down" }), ["down", "down"], 24],
  [
    "refuses the first notice itself",
    (_, seq) => (seq === 1 ? { problem: "400", isFinal: true } : null),
    ["400", null],
    0,
  ],
])("a target that %s", async (_, answer, lost, hours) => {
  const clock = new VirtualClock();
  const settled = [];
  const machine = courierMachine.provide({
    actors: { send: fromPromise(async ({ input }) => answer(clock.now(), input)) },
    actions: { settle: (_, outcome) => settled.push(outcome) },
  });
  const courier = createActor(machine, { clock, input: { time: clock, due: [{ seq: 1, at: 0 }] } }).start();
  courier.send({ type: "notice", due: { seq: 2, at: 0 } });
  do await setImmediate();
  while (clock.step(Infinity));
  expect(settled).toEqual(lost.map((why, at) => ({ seq: at + 1, lost: why })));
  expect(clock.now() / HOUR).toBeCloseTo(hours, 0);
});
