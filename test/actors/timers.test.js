import { expect, onTestFinished, test, vi } from "vitest";
import { createActor, createMachine } from "xstate";
import { Timers } from "../../src/actors/timers.ts";

const DAY = 86_400_000;

/** An actor that ends after `delay`, unless it is told to `wait` again. `frozen` is time that its clock has not seen. */
function waiter(delay, prepare = () => {}) {
  vi.useFakeTimers({ now: 0 });
  onTestFinished(() => vi.useRealTimers());
  const time = { frozen: 0, now: () => Date.now() - time.frozen, epoch: () => Date.now() };
  const waiting = { after: { delay: "over" }, on: { wait: { target: "waiting", reenter: true } } };
  const actor = createActor(
    createMachine({ initial: "waiting", states: { waiting, over: {} } }, { delays: { delay } }),
  );
  const timers = new Timers(time, prepare);
  actor.system.scheduler = timers;
  actor.start();
  const after = (ms) => vi.advanceTimersByTime(ms) && actor.getSnapshot().value;
  return { actor, time, timers, after };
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

test("an actor's timers can be listed, and go with it", () => {
  const { actor, timers } = waiter(1000);
  expect(timers.of(actor)).toMatchObject([{ at: 1000, delay: 1000 }]);
  actor.stop();
  expect([timers.of(actor), vi.getTimerCount()]).toEqual([[], 0]);
});
