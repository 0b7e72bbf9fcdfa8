import { expect, onTestFinished, test, vi } from "vitest";
import { createActor, createMachine } from "xstate";
import { Timers } from "../../src/actors/timers.ts";
import { VirtualClock } from "../../src/inspect/virtual-clock.ts";

const DAY = 86_400_000;

/** An actor that ends after `delay`, unless it is told to `wait` again. `frozen` is time that its clock has not seen. */
function waiter(delay, beforeFiring = () => {}) {
  vi.useFakeTimers({ now: 0 });
  onTestFinished(() => vi.useRealTimers());
  const time = { frozen: 0, now: () => Date.now() - time.frozen, epoch: () => Date.now() };
  const waiting = { after: { delay: "over" }, on: { wait: { target: "waiting", reenter: true } } };
  const machine = createMachine({ initial: "waiting", states: { waiting, over: {} } }, { delays: { delay } });
  const actor = createActor(machine, { clock: new Timers(time, () => beforeFiring(actor)) });
  actor.start();
  const after = (ms) => vi.advanceTimersByTime(ms) && actor.getSnapshot().value;
  return { actor, time, after };
}

test("a delay that is too long for Node's own timers is waited out", () => {
  const { after } = waiter(60 * DAY);
  expect([after(60 * DAY - 1), after(1)]).toEqual(["waiting", "over"]);
});

test("time for which the clock stood still is not counted", () => {
  const { time, after } = waiter(1000);
  time.frozen = 5000;
  expect([after(5999), after(1)]).toEqual(["waiting", "over"]);
});

test("news that is read as a timer falls due can still call it off", () => {
  const news = [{ type: "wait" }];
  const { after } = waiter(1000, (actor) => news.length > 0 && actor.send(news.pop()));
  expect([after(1999), after(1)]).toEqual(["waiting", "over"]);
});

test("an actor's timers go with it", () => {
  const { actor } = waiter(1000);
  expect(vi.getTimerCount()).toBe(1);
  actor.stop();
  expect(vi.getTimerCount()).toBe(0);
});

test("an infinite delay sets no timer", () => {
  waiter(Infinity);
  expect(vi.getTimerCount()).toBe(0);
});

test("timers that fall due together read the news once", () => {
  const clock = new VirtualClock();
  const calls = [];
  const timers = new Timers(clock, () => calls.push("news"), clock);
  for (const ms of [1000, 1000, 2000]) timers.setTimeout(() => calls.push(ms), ms);
  while (clock.step(Infinity));
  expect(calls).toEqual(["news", 1000, 1000, "news", 2000]);
});
