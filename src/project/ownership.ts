// Runs the ownership machine for a host on a shared queue, and keeps that queue's copy of its tasks current.

import { createActor, fromPromise } from "xstate";
import { Timers } from "../actors/timers.ts";
import { messageOf } from "../contract/refusal.ts";
import { timedLoop } from "../machines/driver/context.ts";
import type { LoopFacts } from "../machines/driver/facts.ts";
import { intakeOf } from "../machines/driver/observe.ts";
import { type LoopLease, ownershipMachine } from "../machines/ownership.ts";
import { isShared } from "../machines/task/record.ts";
import type { Fleet } from "../scheduler/fleet.ts";
import type { SharedLoop } from "../scheduler/shared/records.ts";
import { takeOverTasks, withRoot } from "../scheduler/take-over.ts";
import { statusOf } from "../status/status.ts";
import type { OpenProject } from "./project.ts";

/** These come often, and change nothing that another host needs. */
const QUIET_ROWS = ["step", "tool", "watchdog-health"];

export class Ownership {
  readonly #project: OpenProject;
  readonly #fleet: Fleet;
  readonly #actor;
  /** The tasks whose copies are out of date, and the write that is under way. */
  readonly #changed = new Set<string>();
  #writing: Promise<void> = Promise.resolve();

  constructor(project: OpenProject, fleet: Fleet) {
    this.#project = project;
    this.#fleet = fleet;
    const { clock, store, driver } = project;
    const machine = ownershipMachine.provide({
      actors: { look: fromPromise(() => this.#look()), renew: fromPromise(({ input }) => this.#renew(input)) },
      actions: {
        giveUp(_, loopId) {
          store.saveNote("ownership", null);
          driver.send({ type: "loop.lost", loopId });
        },
      },
    });
    const input = { time: clock, lease: store.note("ownership") };
    this.#actor = createActor(machine, { input, clock: new Timers(clock, () => {}) });
  }

  start(): void {
    const { store } = this.#project;
    for (const id of store.tasks.unendedIds()) this.#changed.add(id);
    store.journal.subscribe((row) => {
      if (!("taskId" in row && row.taskId) || QUIET_ROWS.includes(row.event)) return;
      this.#changed.add(row.taskId);
      // Rows are announced from within a commit, in which no other can start.
      setImmediate(() => this.#flush().catch(() => {}));
    });
    this.#actor.start();
  }

  /** Makes this host the owner of a loop that it is about to start. */
  async open(loop: LoopFacts): Promise<void> {
    const lease = await this.#fleet.leases.open(loop.id);
    await this.#fleet.publishLoop({ ...this.#shared(loop), iteration: 0 });
    this.#keep(lease);
    this.#actor.send({ type: "opened", lease });
  }

  /** Confirms the lease, and brings the queue's copy of the task up to date. */
  async replicate(taskId: string): Promise<void> {
    const { lease } = this.#actor.getSnapshot().context;
    this.#changed.add(taskId);
    if (!lease || !(await this.#fleet.leases.renew(lease))) throw new Error("this host no longer owns the loop");
    await this.#flush();
  }

  /** A loop that has ended passes to another host at once. One that is at work waits for this daemon to come back. */
  async leave(): Promise<void> {
    const { lease } = this.#actor.getSnapshot().context;
    this.#actor.stop();
    await (lease ? this.#renew(lease) : this.#flush());
    if (!lease || !this.#project.driver.getSnapshot().context.loop?.ended) return;
    await this.#fleet.leases.release(lease);
  }

  async #renew(lease: LoopLease): Promise<LoopLease | null> {
    const renewed = await this.#fleet.leases.renew(lease);
    if (!renewed || (await this.#fleet.readLoop())?.loop.id !== lease.loopId) return null;
    this.#keep(renewed);
    await this.#flush();
    const loop = timedLoop(this.#project.driver.getSnapshot().context);
    if (loop?.id === lease.loopId && isCurrent(renewed)) await this.#fleet.publishLoop(this.#shared(loop));
    return renewed;
  }

  async #look(): Promise<LoopLease | null> {
    const { driver, store, root, health, host } = this.#project;
    const shared = await this.#fleet.readLoop();
    if (shared && shared.host !== host) this.#forgetTasksOf(shared.loop.id);
    await this.#flush();
    const snapshot = driver.getSnapshot();
    const own = snapshot.context.loop;
    const isBusy = own && own.id !== shared?.loop.id && (!own.ended || own.startedAt > (shared?.loop.startedAt ?? 0));
    const lease =
      shared && !isBusy && intakeOf(snapshot) === "open" && (await this.#fleet.leases.claim(shared.loop.id));
    if (!shared || !lease) return null;
    try {
      const replicas = (await this.#fleet.replicas.all()).filter(({ record }) => record.loopId === lease.loopId);
      await takeOverTasks(this.#project, shared, replicas);
      const renewed = await this.#fleet.leases.renew(lease);
      if (!renewed) return null;
      const loop = own?.id === lease.loopId ? own : withRoot(shared.loop, shared.root, root);
      const loopTasks = store.tasks.ofLoop(loop.id);
      const open = loop.open.filter((id) => !loopTasks.get(id)?.endedAt && store.tasks.get(id));
      this.#keep(renewed);
      await this.#fleet.publishLoop({ ...shared, host, root, loop });
      driver.send({ type: "loop.adopt", loop: { ...loop, open }, loopTasks, iteration: shared.iteration });
      for (const { record } of replicas) this.#changed.add(record.id);
      if (shared.host !== host) health.warn(`This host has taken the loop over from ${shared.host}.`);
      return renewed;
    } catch (error) {
      health.report("takeover", `This host cannot take the shared loop over: ${messageOf(error)}.`, 10_000);
      await this.#fleet.leases.release(lease);
      return null;
    }
  }

  #keep(lease: LoopLease): void {
    this.#project.store.saveNote("ownership", lease);
    this.#project.queues.tellGuards(lease.loopId, lease);
  }

  /** Another host has them now. Their branches and saved work stay in the repository. */
  #forgetTasksOf(loopId: string): void {
    const { store } = this.#project;
    const stale = store.tasks.list({ loopId, limit: -1 }).filter(({ status }) => status !== "running");
    if (stale.length > 0) store.db.commit(() => stale.map(({ id }) => store.tasks.remove(id)));
  }

  #shared(loop: LoopFacts): SharedLoop {
    const { host, root, driver } = this.#project;
    const { lastLoop, halted, approvals, questions, usage, runs } = statusOf(this.#project);
    const status = { lastLoop, halted, approvals, questions, usage, active: runs.active };
    return { host, root, loop, iteration: driver.getSnapshot().context.iteration, status };
  }

  /** One write at a time, so that an older copy never replaces a newer. */
  #flush(): Promise<void> {
    const write = async () => {
      for (const id of this.#changed) {
        this.#changed.delete(id);
        await this.#publish(id).catch((error) => Promise.reject(this.#changed.add(id) && error));
      }
    };
    this.#writing = this.#writing.then(write, write);
    return this.#writing;
  }

  async #publish(id: string): Promise<void> {
    const { store, views, host, root } = this.#project;
    store.db.flush();
    const record = store.tasks.get(id);
    if (!record || isShared(record.lease)) return;
    const task = store.tasks.withRequest(record);
    // `run` is for whoever typed it.
    if (task.request.now && !task.request.undoes) return;
    if (record.loopId !== null && record.loopId === this.#fleet.sharedLoop?.loop.id) {
      const { lease } = this.#actor.getSnapshot().context;
      if (!lease || !isCurrent(lease)) return;
      await this.#fleet.replicas.put(id, {
        root,
        record,
        task,
        runs: store.runs.ofTask(id),
        messages: store.messages.ofTask(id),
      });
    }
    await this.#fleet.listed.put(id, { host, loopId: record.loopId, task: views.task(record) });
  }
}

/** A host that was frozen must not write over what the loop's next owner has published. */
function isCurrent({ renewedAt, durationMs }: LoopLease): boolean {
  return Date.now() < renewedAt + (durationMs * 2) / 3;
}
