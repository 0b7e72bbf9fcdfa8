import { programOf } from "../agents/registry.ts";
import { PLAIN } from "../contract/plain-command.ts";
import { messageOf } from "../contract/refusal.ts";
import type { Host, Status } from "../contract/status.ts";
import { findProgram } from "../os/files.ts";
import type { Services } from "../project/services.ts";
import { agentNames } from "../settings/resolve.ts";
import type { BullQueue } from "./shared/bullmq.ts";
import type { Engine, EngineOptions } from "./shared/engine.ts";
import { type HostReport, publishReport, REPORT_MS, readReports, withAge } from "./shared/hosts.ts";

type FleetServices = Pick<Services, "config" | "root" | "host" | "health">;
type Counts = Status["queue"];

/** PostgreSQL counts by reading every task, so a host spends at most this share of its time on counting. */
const COUNTING_SHARE = 1 / 50;

/** This daemon's membership of a shared queue: the queue itself, and the exchange of reports with other hosts. */
export class Fleet {
  readonly queue: BullQueue;
  readonly #engine: Engine;
  readonly #services: FleetServices;
  #lanes: string[];
  #counts: Counts = { pending: 0, claimed: 0, done: 0 };
  #reports: HostReport[] = [];
  #countAgainAt = 0;
  #timer: NodeJS.Timeout | undefined;
  #round: Promise<void> | undefined;

  /** BullMQ and its drivers are loaded here, and only here. */
  static async join(services: FleetServices, options: EngineOptions): Promise<Fleet> {
    const [{ Engine }, { BullQueue }] = await Promise.all([import("./shared/engine.ts"), import("./shared/bullmq.ts")]);
    // Git, notification commands and multiplexers inherit the daemon's environment, and the URL may hold a password.
    delete process.env.UNWEDGE_QUEUE;
    const engine = new Engine(options);
    return new Fleet(services, engine, (lanes) => new BullQueue(engine, options.leaseMs, lanes));
  }

  private constructor(services: FleetServices, engine: Engine, queue: (lanes: () => string[]) => BullQueue) {
    this.#services = services;
    this.#engine = engine;
    this.#lanes = runnableAgents(services);
    this.queue = queue(() => this.#lanes);
  }

  /** Why the last call on the queue failed, until one succeeds. */
  get outage(): string | null {
    return this.#engine.outage;
  }

  /** The shared queue's counts, as of the last report, with the tasks that wait on this host alone. */
  withShared(local: Counts): Counts {
    const { pending, claimed, done } = this.#counts;
    return {
      pending: pending + local.pending,
      claimed: Math.max(claimed, local.claimed),
      done: Math.max(done, local.done),
    };
  }

  /** While the queue is down, nothing is known to be held back. */
  heldBack(): Promise<string[]> {
    return this.queue.heldBack([PLAIN, ...agentNames(this.#services.config.current)]).catch(() => []);
  }

  /** Reports until `leave`. The reports come from the event loop that runs the watchdog, so they stop if it does. */
  startReporting(status: () => Status): void {
    const round = async () => {
      this.#lanes = runnableAgents(this.#services);
      try {
        await publishReport(this.#engine, reportOf(status(), this.#lanes));
        if (performance.now() >= this.#countAgainAt) await this.#count();
        this.#services.health.clear("queue");
      } catch (error) {
        this.#services.health.report("queue", messageOf(error));
      }
      this.#timer &&= setTimeout(begin, REPORT_MS);
    };
    const begin = () => {
      this.#round = round();
    };
    this.#timer = setTimeout(begin, 0);
  }

  /** While the queue is down, the other hosts' last reports age into `unknown`. */
  async others(): Promise<Host[]> {
    if (!this.#engine.outage) this.#reports = await readReports(this.#engine).catch(() => this.#reports);
    return this.#reports.filter(({ name }) => name !== this.#services.host).map(withAge);
  }

  async leave(status: Status): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    await this.#round;
    const report = reportOf(status, this.#lanes);
    // A host that leaves workers behind has not stopped: nobody can say what they do.
    if (status.workers.length === 0) await publishReport(this.#engine, { ...report, state: "stopped" }).catch(() => {});
  }

  async #count(): Promise<void> {
    const began = performance.now();
    this.#counts = await this.queue.counts([PLAIN, ...agentNames(this.#services.config.current)]);
    this.#countAgainAt = began + Math.min((performance.now() - began) / COUNTING_SHARE, 30_000);
  }
}

export function reportOf({ host, now, degraded, intake, concurrency, workers }: Status, agents: string[]): HostReport {
  const state = degraded.length > 0 ? "degraded" : intake === "draining" ? "draining" : "up";
  return { name: host, state, reportedAt: now, agents, concurrency, workers };
}

/** The agents that are installed here, and plain commands. */
export function runnableAgents({ config, root }: FleetServices): string[] {
  const installed = (name: string) =>
    findProgram(programOf({ name, ...config.current.agents?.[name] }), process.env.PATH, root);
  return [PLAIN, ...agentNames(config.current).filter(installed)];
}
