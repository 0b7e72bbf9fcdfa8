import type { AnyActorRef, EventObject } from "xstate";
import type { PendingTimer, Time } from "../machines/time.ts";

const LONGEST_TIMEOUT = 2 ** 31 - 1;

interface Timer extends PendingTimer {
  /** On the watchdog's clock. */
  due: number;
  handle?: NodeJS.Timeout;
}

/**
 * Runs the machines' `after` transitions on the watchdog's clock, in place of XState's scheduler. That one fires a very
 * long delay at once, and goes through all of the system's timers whenever any actor stops.
 */
export class Timers {
  readonly #byActor = new WeakMap<AnyActorRef, Map<unknown, Timer>>();
  readonly #time: Time;
  readonly #prepare: (actor: AnyActorRef) => void;

  /** `prepare` is called when an actor's timer falls due, and the timer fires only if that has not cancelled it. */
  constructor(time: Time, prepare: (actor: AnyActorRef) => void) {
    this.#time = time;
    this.#prepare = prepare;
  }

  schedule(source: AnyActorRef, target: AnyActorRef, event: EventObject, delay: number, id: unknown = event): void {
    if (delay === Infinity) return;
    const timer: Timer = { type: event.type, at: this.#time.epoch() + delay, delay, due: this.#time.now() + delay };
    const timers = this.#byActor.get(source) ?? new Map<unknown, Timer>();
    this.#byActor.set(source, timers.set(id, timer));
    const wait = (ms: number) => {
      timer.handle = setTimeout(check, Math.min(Math.ceil(ms), LONGEST_TIMEOUT));
    };
    const check = () => {
      const left = timer.due - this.#time.now();
      if (left > 0) return wait(left);
      this.#prepare(source);
      if (timers.get(id) !== timer) return;
      timers.delete(id);
      target.send(event);
    };
    wait(delay);
  }

  cancel(source: AnyActorRef, id: unknown): void {
    const timers = this.#byActor.get(source);
    clearTimeout(timers?.get(id)?.handle);
    timers?.delete(id);
  }

  cancelAll(source: AnyActorRef): void {
    for (const id of this.#byActor.get(source)?.keys() ?? []) this.cancel(source, id);
  }

  of(actor: AnyActorRef): PendingTimer[] {
    return [...(this.#byActor.get(actor)?.values() ?? [])];
  }
}
