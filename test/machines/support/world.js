import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fromCallback, fromPromise } from "xstate";
import { postMortem } from "../../../src/actors/task/post-mortem.ts";
import { closeTrial } from "../../../src/actors/task/trial.ts";
import { tellDriver } from "../../../src/commands/command.ts";
import { VirtualClock } from "../../../src/inspect/virtual-clock.ts";
import { actorOf, NO_LEFTOVERS } from "../../../src/machines/driver/context.ts";
import { NO_OUTLOOK } from "../../../src/machines/driver/facts.ts";
import { check } from "../../../src/machines/gates/check.ts";
import { hasPassed } from "../../../src/machines/gates/index.ts";
import { needsTarget } from "../../../src/machines/task/merging.ts";
import { makeStateDir } from "../../../src/os/project.ts";
import { createDriver } from "../../../src/project/driver.ts";
import { command } from "../../../src/scheduler/at-rest.ts";
import { queuedTask, sourceWorker } from "../../../src/scheduler/jobs.ts";
import { Queues } from "../../../src/scheduler/queues.ts";
import { Environments } from "../../../src/secrets/environments.ts";
import { Health } from "../../../src/status/health.ts";
import { Views } from "../../../src/status/views.ts";
import { Store } from "../../../src/store/store.ts";
import { collected, driverFacts, IN_PLACE, prepared } from "./facts.js";
import { Processes } from "./processes.js";

const MOST_STEPS = 2000;

const commitOf = (taskIds) => ["start", ...taskIds].join("+");

/**
 * The real machines, store, queue, recorder and timers, in simulated time, over a simulated repository and set of
 * processes. Nothing survives `restart` but those two, and what the database has committed.
 */
export class World {
  /** It starts at the real date, since the store compares the times of runs with that. */
  clock = new VirtualClock(Date.now());
  /** The rows that have been committed. */
  journal = [];
  /** The ids of the tasks that have landed, in order. Its length is the target branch's version. */
  target = [];
  /** Each commit that the target has been moved to. A commit's name lists the tasks in it. */
  moves = [];
  /** The ids of the tasks that a person has taken over. */
  takenOver = new Set();
  /** By task: the version of the target that it is on, the commit of its latest trial, and when it was admitted. */
  #branches = new Map();
  #dir = mkdtempSync(join(tmpdir(), "uw-"));
  #environments = new Environments(this.#dir);
  /** The effects that are doing real input or output. */
  #working = new Set();
  #touchedAtCommit = 0;
  #ids = 0;
  #options;

  /**
   * - `tasks`: the requests to queue, by id.
   * - `loop`, `saved`: what an earlier daemon left of the driver.
   * - `writeState(dir)`: fills the state folder before it is first opened.
   * - `script(run)`: for `Processes`.
   * - `effects`: by name, functions of the task that answer for an effect of the task, unless they return nothing.
   *   `land` may return the exit that a task gets in place of its landing.
   * - `latency()`: how long an effect takes to answer.
   * - `flags`, `concurrency`, `persistent`: the daemon's.
   */
  static async start({ tasks = {}, loop = null, saved, writeState, ...options }) {
    const world = new World(options);
    writeState?.(world.#dir);
    world.#open();
    world.store.saveNote("driver", driverFacts({ loop, ...saved }));
    const loopId = loop && loop.source.kind !== "queue" ? loop.id : undefined;
    for (const [id, request] of Object.entries(tasks)) await world.#enqueue(id, request, loopId);
    world.store.db.flush();
    await world.#startDriver();
    return world;
  }

  constructor(options) {
    this.#options = { concurrency: 1, persistent: true, flags: {}, effects: {}, latency: () => 10, ...options };
    this.processes = new Processes(this.clock, (run) => ({
      ...options.script(run, this),
      ...this.#branches.get(run.taskId),
    }));
  }

  /** As `kill -9` and a new daemon, perhaps with other options. The writes of the latest turn are lost. */
  async restart(options) {
    // A real daemon commits before it starts or signals a process.
    if (this.#touched() !== this.#touchedAtCommit) this.#commit();
    const { store, driver } = this;
    Object.assign(this.#options, options);
    this.#open();
    this.#abandon(store, driver);
    await this.#startDriver();
  }

  dispose() {
    this.#abandon(this.store, this.driver);
    rmSync(this.#dir, { recursive: true });
  }

  /** Fires one timer after another until `done` holds, and calls `each` after each, before its writes are committed. */
  async until(done, each = () => {}) {
    await this.#quiet();
    for (let step = 0; !done(); step++) {
      this.#commit();
      if (step === MOST_STEPS || !this.clock.step(Infinity)) {
        throw new Error(`It never came about, in ${JSON.stringify(this.driver.getSnapshot().value)}`);
      }
      await this.#quiet();
      await each(step);
    }
    this.#commit();
  }

  async wait(ms) {
    let over = false;
    this.clock.setTimeout(() => (over = true), ms);
    await this.until(() => over);
  }

  /** As `unwedge add`, or with `now`, as `unwedge run`. */
  async submit(id, request) {
    if (request.now) {
      const [claim] = this.queues.begin([this.queues.local.addClaimed(this.#queuedTask(id, request))], this.saved.loop);
      return this.driver.send({ type: "start", claim });
    }
    await this.#enqueue(id, request);
    this.driver.send({ type: "queued" });
  }

  /** Gives a command to a task at rest, and returns whether it was taken. */
  command(id, event) {
    const taken = command(this.store, id, event, this.store.tasks.withRequest(this.task(id)));
    tellDriver(this, id);
    return taken;
  }

  retry(id) {
    return this.command(id, { type: "retry", redo: false });
  }

  approve(id) {
    return this.command(id, { type: "approve", work: this.task(id).facts.work });
  }

  /** The task as the API shows it. */
  view(id) {
    return this.views.task(this.task(id));
  }

  /** What git would find. Its branch has a new tip whenever it takes in the target. */
  collect = (task) => {
    const { job, facts } = task;
    const branch = this.#branchOf(job.id);
    if (needsTarget(task) && !this.target.includes(job.id)) branch.base = this.target.length;
    const candidate = facts.trials.length > 0 ? facts.work.candidate : undefined;
    return {
      ...collected(),
      work: { id: `change ${facts.attempt}`, tip: `${facts.attempt} on ${branch.base}`, item: "same", candidate },
    };
  };

  allEnded = () => this.store.tasks.unendedIds().length === 0;

  loopEnded = () => this.saved.loop.ended;

  get saved() {
    return this.store.note("driver");
  }

  /** The stored tasks, oldest first. */
  get tasks() {
    return this.store.tasks.list({ limit: -1 }).reverse();
  }

  task(id) {
    return this.store.tasks.get(id);
  }

  actor(taskId) {
    return actorOf(this.driver.getSnapshot().context, taskId);
  }

  rows(event) {
    return this.journal.filter((row) => row.event === event);
  }

  /** The processes that a task has had, in one role or in all. */
  processesOf(taskId, role) {
    return [...this.processes.all.values()].filter(
      ({ run }) => run.taskId === taskId && (role ?? run.role) === run.role,
    );
  }

  attemptsOf(taskId) {
    return this.processesOf(taskId, "task");
  }

  #open() {
    makeStateDir(this.#dir);
    const store = new Store(this.#dir);
    store.journal.subscribe((row) => this.journal.push(row));
    this.store = store;
    const flags = { concurrency: this.#options.concurrency, ...this.#options.flags };
    this.services = {
      ...{ root: this.#dir, stateDir: this.#dir, host: "here", flags, config: { current: {} } },
      ...{ store, clock: this.clock, environments: this.#environments, health: new Health(store.journal) },
      runs: { abandon: async (run) => this.processes.signal(run.id, "SIGKILL") },
      takeovers: { isTakenOver: async (id) => this.takenOver.has(id) },
    };
    const clock = { instant: () => ({ now: 0, epoch: 0 }) };
    this.views = new Views({ store, clock, takeovers: this.takenOver }, () => this.driver);
    this.queues = new Queues(this.services, this.views.task, null);
  }

  /** Ends a daemon with no last write. */
  #abandon({ db }, driver) {
    Object.assign(db, { flush() {}, failure: "its daemon is gone" });
    driver.stop();
    db.close();
  }

  async #startDriver() {
    const { queues, services } = this;
    const { concurrency, persistent } = this.#options;
    const effects = {
      worker: this.processes.worker({}).implementations.actors,
      task: this.#taskEffects(),
      mergeQueue: this.#queueEffects(),
      spare: { makeSpare: fromPromise(async () => null) },
      driver: {
        deliverCancellations: fromPromise(async () => 0),
        keepAwake: fromCallback(() => {}),
        claim: fromPromise(({ input }) => queues.claim(input)),
        feed: fromPromise(async () => ({
          result: queues.counts().pending > 0 ? "waiting" : "dry",
          ...{ ...NO_LEFTOVERS, ...NO_OUTLOOK, skipped: [], ended: [] },
        })),
      },
      ...{ hasNews: () => false, writeHeartbeat() {}, housekeep() {}, toSystemTime: (reading) => reading },
      timeouts: this.clock,
    };
    const { driver, recorder } = createDriver(this.store, effects, {
      environment: { time: this.clock, newId: () => `run-${++this.#ids}`, random: () => 0.5 },
      ...{ concurrency, persistent, tickMs: 30_000, pollMs: 2000 },
      inherited: queues.inherited(this.saved.loop),
      sourceWorker: (loop, runId) => sourceWorker(services, loop, runId),
    });
    Object.assign(this, { driver, recorder });
    driver.start();
    await this.#quiet();
  }

  #taskEffects() {
    const { queues, services } = this;
    const usual = {
      prepare: ({ job, facts }) => {
        this.#branchOf(job.id).admitted = { row: this.journal.length, at: this.clock.epoch() };
        return prepared({ job, facts });
      },
      noteBefore: () => ({ fingerprint: null, tree: "tree" }),
      collect: this.collect,
      openTrial: ({ trial, job, facts }) => {
        const branch = this.#branchOf(job.id);
        branch.on = (facts.entry?.checking ?? facts.work.candidate)?.commit ?? this.#onBase(job.id);
        return { cwd: trial.where === "work" ? facts.workspace.cwd : "/scratch", diff: "", setup: null };
      },
      // For a trial in place, the real one has no use for git.
      closeTrial: ({ job, facts, trial }) =>
        closeTrial(services, { job, facts: { ...facts, workspace: IN_PLACE }, trial: { ...trial, where: "work" } }),
      findObstacle: () => null,
      // With no workspace, the real one has no use for git.
      postMortem: (task) => postMortem(services, { ...task, facts: { ...task.facts, workspace: null } }),
      close: () => ({ changed: true, markerSeen: false, facts: {} }),
      settle: (task) => queues.settle(task),
      release: (task) => queues.release(task),
    };
    const actors = Object.entries(usual).map(([name, work]) => [name, this.#effect(name, work)]);
    const takeover = fromPromise(async ({ input }) => {
      while (this.takenOver.has(input.job.id)) await this.#sleep(1000);
    });
    return { ...Object.fromEntries(actors), takeover };
  }

  /** An effect happens at once and answers later, so that a restart can fall between the two. */
  #effect(name, usual) {
    const { effects, latency } = this.#options;
    const { db } = this.store;
    const begin = async (task) => {
      await null;
      db.flush();
      return effects[name]?.(task, this) ?? usual(task);
    };
    return fromPromise(async ({ input }) => {
      const work = begin(input).finally(() => this.#working.delete(work));
      this.#working.add(work);
      const output = await work;
      // The local queue takes a task back within one turn of the event loop.
      if (name !== "release") await this.#sleep(latency());
      return output;
    });
  }

  #branchOf(taskId) {
    if (!this.#branches.has(taskId)) this.#branches.set(taskId, { base: this.target.length });
    return this.#branches.get(taskId);
  }

  #onBase(id) {
    return commitOf([...this.target.slice(0, this.#branchOf(id).base), id]);
  }

  /** As git alone would. What must be checked, and when, is for the machines to know. */
  #queueEffects() {
    const landed = ({ id, task }) => [id, { why: "landed", commit: `commit ${task.facts.attempt}` }];
    const usual = {
      look: () => ({ head: commitOf(this.target) }),
      build: ({ entry, parent }) => {
        const { id, task } = entry;
        if (this.#branchOf(id).landed === task.facts.attempt) return { exits: Object.fromEntries([landed(entry)]) };
        const commit = `${parent}+${id}`;
        const wasChecked =
          hasPassed(task.facts, check) && (task.facts.work.candidate?.commit ?? this.#onBase(id)) === commit;
        return { builds: { [id]: { result: "built", parent, commit, tree: commit, own: commit, wasChecked } } };
      },
      move: async (entries) => {
        if (entries[0].build.parent !== commitOf(this.target)) return { head: null };
        for (const { id, task } of entries) {
          const exit = await this.#options.effects.land?.(task, this);
          if (exit) return { exits: { [id]: exit } };
        }
        for (const { id, task } of entries) {
          this.target.push(id);
          this.#branchOf(id).landed = task.facts.attempt;
        }
        this.moves.push(commitOf(this.target));
        return { head: commitOf(this.target), exits: Object.fromEntries(entries.map(landed)) };
      },
    };
    const [look, build, land] = Object.entries(usual).map(([name, work]) => this.#effect(name, work));
    return { look, build, land };
  }

  #queuedTask(id, request, loopId) {
    return queuedTask(this.services, {
      id,
      request: { agent: "claude", prompt: "Work.", ...request },
      env: { caller: {} },
      loopId,
    });
  }

  #enqueue(id, request, loopId) {
    return this.queues.local.add(this.#queuedTask(id, request, loopId));
  }

  #sleep(ms) {
    return new Promise((resolve) => this.clock.setTimeout(resolve, ms));
  }

  /** Resolves once nothing more can happen until the clock moves. */
  async #quiet() {
    do {
      await Promise.allSettled(this.#working);
      // A tick that is asked for from a promise comes after all other promises.
      await new Promise((resolve) => process.nextTick(resolve));
    } while (this.#working.size > 0);
  }

  #commit() {
    this.store.db.flush();
    this.#touchedAtCommit = this.#touched();
  }

  /** How many times a process has been started or first signalled. */
  #touched() {
    const all = [...this.processes.all.values()];
    return all.length + all.filter(({ signalledAt }) => signalledAt !== undefined).length;
  }
}
