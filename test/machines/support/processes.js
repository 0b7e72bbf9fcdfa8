import { fromCallback } from "xstate";
import { workerMachine } from "../../../src/machines/worker/machine.ts";
import { effect } from "./effect.js";
import { output, remains, SPAWNED } from "./facts.js";

/**
 * Simulated processes. They outlive the actors that watch them, as real ones do, and keep their own records.
 *
 * `scriptOf(run)` gives `{prints: [[ms, ...events]], exitMs, exitCode, stubborn, busy: [[fromMs, toMs]]}`. Without `exitMs` the process never
 * exits, and a stubborn one ignores SIGTERM.
 */
export class Processes {
  all = new Map();
  #clock;
  #scriptOf;

  constructor(clock, scriptOf) {
    this.#clock = clock;
    this.#scriptOf = scriptOf;
  }

  alive() {
    return [...this.all.values()].filter((process) => process.endsAt > this.#clock.now());
  }

  /** The events that the process has printed so far. */
  printed(process) {
    return this.#lines(process).flatMap(([, ...events]) => events);
  }

  signal(runId, signal) {
    const process = this.all.get(runId);
    const now = this.#clock.now();
    if (!process || process.endsAt <= now) return;
    process.signalledAt ??= now;
    if (signal === "SIGKILL" || !process.stubborn) Object.assign(process, { endsAt: now, exitCode: 137 });
  }

  /** The real worker machine, with these processes for its effects. */
  worker(actions, actors = {}) {
    const clock = this.#clock;
    return workerMachine.provide({
      actions,
      actors: {
        process: fromCallback(({ input, sendBack }) => this.#watch(input.run, sendBack)),
        catchUp: effect((_, { resolve }) => resolve()),
        diagnose: effect((_, { resolve }) => clock.setTimeout(() => resolve([]), 0)),
        sweep: effect(({ run, signal }, { resolve }) => {
          this.signal(run.id, signal);
          clock.setTimeout(resolve, (this.all.get(run.id)?.endsAt ?? 0) - clock.now());
        }),
        collect: effect((run, { resolve }) => resolve(remains(this.all.get(run.id)?.exitCode ?? null))),
        counters: effect(({ runId }, { resolve }) => resolve(this.#counters(runId))),
        idleCause: effect((_, { resolve }) => resolve(null)),
        fingerprint: effect((_, { resolve }) => resolve(null)),
        ...actors,
      },
    });
  }

  #watch(run, report) {
    const clock = this.#clock;
    const process = this.all.get(run.id) ?? this.#spawn(run);
    let read = run.cursor.stdout;
    const poll = () => {
      for (const [ms, ...events] of this.#lines(process).slice(read)) report(output(events, ms, ++read));
      if (process.endsAt <= clock.now()) report({ type: "exit" });
    };
    const due = [...process.prints.map(([ms]) => process.startedAt + ms), process.endsAt];
    const timers = due.filter((at) => at > clock.now()).map((at) => clock.setTimeout(poll, at - clock.now()));
    const find = () => {
      poll();
      if (process.endsAt > clock.now()) report(SPAWNED);
    };
    timers.push(clock.setTimeout(find, 0));
    process.reports.push(report);
    return () => {
      for (const timer of timers) clock.clearTimeout(timer);
    };
  }

  /** It uses a whole core in its `busy` spans, and nothing outside them. */
  #counters(runId) {
    const { busy = [], startedAt } = this.all.get(runId);
    const ms = this.#clock.now() - startedAt;
    const cpuMs = busy.reduce((sum, [from, to]) => sum + Math.max(0, Math.min(ms, to) - from), 0);
    return { cpuMs, ioBytes: 0, pidsHash: 1 };
  }

  #spawn(run) {
    const { prints = [], exitMs = Infinity, exitCode = 0, ...rest } = this.#scriptOf(run);
    const startedAt = this.#clock.now();
    const process = { ...rest, run, prints, exitCode, startedAt, endsAt: startedAt + exitMs, reports: [] };
    this.all.set(run.id, process);
    return process;
  }

  #lines({ prints, startedAt, endsAt }) {
    return prints.filter(([ms]) => startedAt + ms <= Math.min(endsAt, this.#clock.now()));
  }
}
