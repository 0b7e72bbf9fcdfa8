import type { AnyMachineSnapshot, InspectionEvent } from "xstate";
import { isMachineSnapshot } from "xstate";
import type { Heartbeat } from "../contract/status.ts";
import { timedLoop } from "../machines/driver/context.ts";
import type { DriverSnapshot } from "../machines/driver/machine.ts";
import { isPaused, parksOf, phaseOf } from "../machines/driver/observe.ts";
import { innermostMeta } from "../machines/meta.ts";
import type { TaskInput } from "../machines/task/model.ts";
import type { TaskMeta } from "../machines/task/setup.ts";
import type { Time } from "../machines/time.ts";
import type { Store } from "../store/store.ts";
import { isoTime } from "../text/units.ts";

/**
 * Stores what the driver and its tasks hold after each of their events, and derives the heartbeat from their
 * states. So the machines keep no copy of where they are, and all that one event leads to is one transaction.
 */
export class Recorder {
  readonly #store: Store;
  readonly #time: Time;
  readonly #driver: () => DriverSnapshot;
  readonly #writeHeartbeat: (beat: Heartbeat) => void;
  /** What was last stored for each actor, so that an event which changes nothing writes nothing. */
  readonly #stored = new WeakMap<object, unknown[]>();
  #paused: boolean;
  #heartbeat: Heartbeat;

  constructor(store: Store, time: Time, driver: () => DriverSnapshot, writeHeartbeat: (beat: Heartbeat) => void) {
    this.#store = store;
    this.#time = time;
    this.#driver = driver;
    this.#writeHeartbeat = writeHeartbeat;
    const { iteration = 0, paused = false } = store.note("driver") ?? {};
    const now = isoTime(time.epoch());
    this.#paused = paused;
    this.#heartbeat = { iteration, phase: "stopped", pid: process.pid, updatedAt: now, beatAt: now };
  }

  /** The latest heartbeat. Its phase is never behind, since it is brought up to date after every event. */
  get heartbeat(): Heartbeat {
    return this.#heartbeat;
  }

  readonly inspect = (event: InspectionEvent): void => {
    if (event.type !== "@xstate.snapshot" || !isMachineSnapshot(event.snapshot)) return;
    const { id } = event.snapshot.machine;
    if (id !== "iteration" && id !== "loop" && id !== "park") return;
    if (id === "iteration") this.#saveTask(event.actorRef, event.snapshot);
    else this.#saveDriver(false);
    this.#updateHeartbeat(false);
  };

  /** For each tick of the driver. */
  beat(): void {
    this.#saveDriver(true);
    this.#updateHeartbeat(true);
  }

  #saveTask(actor: object, snapshot: AnyMachineSnapshot): void {
    const { job, facts, lease, messages }: TaskInput = snapshot.context;
    const { stage } = innermostMeta<TaskMeta>(snapshot);
    if (!stage || !this.#changed(actor, [facts, lease, messages, stage])) return;
    this.#store.tasks.saveProgress({ ...facts, stage }, lease);
    this.#store.messages.save(job.id, messages);
  }

  #saveDriver(always: boolean): void {
    const driver = this.#driver();
    const { context, status } = driver;
    // A driver that has stopped is in no state to say whether it is paused, and a pause must outlast the daemon.
    if (status === "active") this.#paused = isPaused(driver);
    const { iteration, usage, windows, oneCheckAtATime } = context;
    const facts = { iteration, usage, windows, oneCheckAtATime, paused: this.#paused, parks: parksOf(context) };
    if (this.#changed(this, [JSON.stringify(facts), context.loop, status]) || always)
      this.#store.saveNote("driver", { ...facts, loop: timedLoop(context) });
  }

  #updateHeartbeat(always: boolean): void {
    const driver = this.#driver();
    const { iteration, writesHeartbeat, tasks } = driver.context;
    // A task that is just being given its claim is about to say what phase it is in.
    if (tasks.at(-1)?.getSnapshot().matches("queued")) return;
    const last = this.#heartbeat;
    // A daemon that starts in the middle of a step with no phase of its own knows only that a task is under way.
    const phase = phaseOf(driver) ?? (last.phase === "stopped" ? "task" : last.phase);
    const boundary = phase !== last.phase || iteration !== last.iteration;
    if (!boundary && !always) return;
    const now = isoTime(this.#time.epoch());
    this.#heartbeat = { ...last, iteration, phase, beatAt: now, updatedAt: boundary ? now : last.updatedAt };
    if (boundary) this.#store.journal.append({ event: "loop-phase", iteration, phase });
    if (writesHeartbeat) this.#writeHeartbeat(this.#heartbeat);
  }

  #changed(key: object, values: unknown[]): boolean {
    const earlier = this.#stored.get(key);
    this.#stored.set(key, values);
    return values.some((value, at) => value !== earlier?.[at]);
  }
}
