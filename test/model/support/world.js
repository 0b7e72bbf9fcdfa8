import { createActor } from "xstate";
import { VirtualClock } from "../../../src/inspect/virtual-clock.ts";
import { iterationMachine } from "../../../src/machines/iteration/machine.ts";
import { loopMachine } from "../../../src/machines/loop/machine.ts";
import { effect } from "./effect.js";
import { claimOf, driverFacts, driverInput, IN_PLACE, WORKTREE } from "./facts.js";
import { Processes } from "./processes.js";

const MOST_STEPS = 20_000;

/**
 * The three real machines over a simulated queue, repository and set of processes. Nothing survives `restart` but
 * those, and the facts that the machines have saved.
 */
export class World {
  clock = new VirtualClock();
  journal = [];
  runs = new Map();
  /** The ids of the tasks that have landed, in order. Its length is the target branch's version. */
  target = [];
  /** The tasks whose merge is under way. */
  merging = new Set();
  #ids = 0;
  #options;

  /** `script(run)` is for `Processes`. `fault(taskId)` is called as an iteration saves its facts, and may throw. */
  constructor({ jobs, loop = null, saved, ...options }) {
    this.#options = { concurrency: 1, latency: () => 10, fault() {}, ...options };
    this.tasks = new Map(jobs.map((job) => [job.id, { ...claimOf(job), status: "queued", settled: [] }]));
    this.saved = driverFacts({ loop, ...saved });
    this.processes = new Processes(this.clock, (run) => {
      const { base, admitted } = this.tasks.get(run.taskId) ?? {};
      return { ...options.script(run), base, admitted };
    });
    this.restart();
  }

  restart() {
    this.driver?.stop();
    this.merging.clear();
    const { loop } = this.saved;
    const inherited = [...this.tasks.values()]
      .filter(({ status, job }) => status === "running" || (status === "ended" && loop?.open.includes(job.id)))
      .map((task) => this.#claimOf(task));
    const sources = { time: this.clock, newId: () => `run-${++this.#ids}`, random: () => 0.5 };
    const { concurrency, lasting = true } = this.#options;
    const input = driverInput(sources, { concurrency, lasting, saved: this.saved, inherited });
    this.driver = createActor(this.#machine(), { clock: this.clock, input }).start();
  }

  /** Fires one timer after another until `done` holds, and calls `each` after each. */
  until(done, each = () => {}) {
    for (let step = 0; !done(); step++) {
      if (step === MOST_STEPS || !this.clock.step(Infinity)) {
        throw new Error(`It never came about, in ${JSON.stringify(this.driver.getSnapshot().value)}`);
      }
      each(step);
    }
  }

  wait(ms) {
    const end = this.clock.now() + ms;
    while (this.clock.step(end));
  }

  allEnded = () => [...this.tasks.values()].every(({ status }) => status === "ended");

  loopEnded = () => this.saved.loop.ended;

  rows(event) {
    return this.journal.filter((row) => row.event === event);
  }

  attemptsOf(taskId) {
    return [...this.processes.all.values()].filter(({ run }) => run.taskId === taskId && run.role === "task");
  }

  #machine() {
    const { fault } = this.#options;
    const record = (_, row) => this.journal.push(row);
    const save = (_, run) => this.runs.set(run.id, run);
    const worker = this.processes.worker({ record, save });
    const saveTask = (_, { job, facts }) => {
      this.tasks.get(job.id).facts = facts;
      fault(job.id);
    };
    return loopMachine.provide({
      actors: {
        worker,
        iteration: iterationMachine.provide({ actors: { worker, ...this.#steps() }, actions: { saveTask, record } }),
        claim: effect(({ filter, most }, { resolve }) => resolve(this.#claim(filter, most))),
        feed: effect((_, { resolve }) => resolve(this.#queued().length > 0 ? "waiting" : "dry")),
      },
      actions: {
        record,
        saveDriver: (_, facts) => {
          this.saved = facts;
        },
      },
    });
  }

  /** Each effect happens at once and answers later, so that a restart can fall between the two. */
  #steps() {
    const step = (work, after = () => {}) =>
      effect(({ job, facts }, { active, resolve }) => {
        const output = work(this.tasks.get(job.id), facts);
        this.clock.setTimeout(() => {
          if (active()) after(job.id);
          resolve(output);
        }, this.#options.latency());
      });
    return {
      prepare: step((task) => {
        task.admitted = { row: this.journal.length, at: this.clock.now() };
        task.base ??= this.target.length;
        return { workspace: task.job.workspace === "inplace" ? IN_PLACE : WORKTREE, before: null };
      }),
      commit: step(() => {}),
      merge: step(
        (task) => this.#merge(task),
        (id) => this.merging.delete(id),
      ),
      review: step((_, facts) => this.#review(facts)),
      close: step(() => ({ changed: true, markerSeen: false })),
      settle: step((task, { ending }) => {
        if (task.status === "running") task.settled.push(ending);
        task.status = "ended";
      }),
      release: effect(({ job }, { resolve }) => {
        this.tasks.get(job.id).status = "queued";
        resolve();
      }),
    };
  }

  #merge(task) {
    this.merging.add(task.job.id);
    if (this.target.includes(task.job.id)) return { result: "landed" };
    const behind = task.base < this.target.length;
    if (behind) task.base = this.target.length;
    else this.target.push(task.job.id);
    return { result: behind ? "behind" : "landed" };
  }

  #review({ runId, stop }) {
    const run = this.runs.get(runId);
    if (stop?.reason === "internal" && run && !run.end) {
      this.processes.signal(runId, "SIGKILL");
      this.runs.set(runId, { ...run, state: "killed", end: { outcome: "killed", reason: "internal" } });
    }
    const limited = !stop && run?.end.reason === "rate-limit";
    return { savedRef: null, note: null, limit: limited ? { until: run.progress.resetAt } : null, session: null };
  }

  #queued() {
    return [...this.tasks.values()].filter(({ status }) => status === "queued");
  }

  #claim({ closedLanes, loopId, holdNew }, most) {
    const open = this.#queued().filter(
      ({ job, facts }) =>
        job.agents.some(({ name }) => !closedLanes.includes(name)) &&
        (!job.loop || loopId) &&
        (facts || holdNew === "none"),
    );
    const tasks = open.slice(0, most);
    for (const task of tasks) task.status = "running";
    const claims = tasks.map((task) => this.#claimOf(task));
    return { claims, more: tasks.length === most, backlog: this.#queued().length };
  }

  #claimOf({ job, lease, facts }) {
    const run = this.runs.get(facts?.runId);
    return { job, lease, facts, run: run && !run.end ? run : null };
  }
}
