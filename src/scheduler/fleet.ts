import { programOf } from "../agents/registry.ts";
import { PLAIN } from "../contract/plain-command.ts";
import { messageOf, Refusal } from "../contract/refusal.ts";
import type { Host, Status } from "../contract/status.ts";
import type { Lease } from "../machines/task/record.ts";
import { findProgram } from "../os/files.ts";
import type { Services } from "../project/services.ts";
import { agentNames } from "../settings/resolve.ts";
import { Board } from "./shared/board.ts";
import type { BullQueue } from "./shared/bullmq.ts";
import { callHost, type RemoteCall, takeCalls } from "./shared/calls.ts";
import type { Engine, EngineOptions } from "./shared/engine.ts";
import { type HostReport, REPORT_MS, readReports, withAge } from "./shared/hosts.ts";
import { LoopLeases } from "./shared/loop-lease.ts";
import type { Listed, Replica, SharedLoop } from "./shared/records.ts";

type FleetServices = Pick<Services, "config" | "root" | "host" | "health">;
type Counts = Status["queue"];

const CALLS_POLL_MS = 250;
/** PostgreSQL counts by reading every task, so a host spends at most this share of its time on counting. */
const COUNTING_SHARE = 1 / 50;

/** This daemon's membership of a shared queue: the queue itself, and the exchange of reports with other hosts. */
export class Fleet {
  readonly queue: BullQueue;
  /** The attempts that the owner of a shared loop has for other hosts. */
  readonly loans: BullQueue;
  readonly leases: LoopLeases;
  readonly listed: Board<Listed>;
  readonly replicas: Board<Replica>;
  /** The latest shared loop, as it was last read or published. */
  sharedLoop: SharedLoop | null = null;
  readonly #loopBoard: Board<SharedLoop>;
  readonly #hosts: Board<HostReport>;
  readonly #engine: Engine;
  readonly #services: FleetServices;
  #lanes: string[];
  #counts: Counts = { pending: 0, claimed: 0, done: 0 };
  #lent = 0;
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
    const { leaseMs } = options;
    return new Fleet(services, engine, leaseMs, (lanes, ofLoans) => new BullQueue(engine, leaseMs, lanes, ofLoans));
  }

  private constructor(
    services: FleetServices,
    engine: Engine,
    leaseMs: number,
    queue: (lanes: () => string[], ofLoans: boolean) => BullQueue,
  ) {
    this.#services = services;
    this.#engine = engine;
    this.#lanes = runnableAgents(services);
    this.queue = queue(() => this.#lanes, false);
    this.loans = queue(() => this.#lanes, true);
    this.leases = new LoopLeases(engine, leaseMs);
    this.listed = new Board(engine, "listed");
    this.replicas = new Board(engine, "replicas");
    this.#loopBoard = new Board(engine, "loop");
    this.#hosts = new Board(engine, "hosts");
  }

  queueOf({ isLoan }: Lease): BullQueue {
    return isLoan ? this.loans : this.queue;
  }

  /** The shared loop, if another host owns it. */
  get loopElsewhere(): SharedLoop | null {
    return this.sharedLoop?.host === this.#services.host ? null : this.sharedLoop;
  }

  async readLoop(): Promise<SharedLoop | null> {
    this.sharedLoop = (await this.#loopBoard.get("latest")) ?? null;
    return this.sharedLoop;
  }

  async publishLoop(shared: SharedLoop): Promise<void> {
    await this.#loopBoard.put("latest", shared);
    this.sharedLoop = shared;
  }

  /** Has another host answer an API call. */
  async call(host: string, call: RemoteCall): Promise<unknown> {
    const report = await this.#hosts.get(host);
    const state = report ? withAge(report).state : "unknown";
    if (state === "unknown" || state === "stopped")
      throw new Refusal(
        503,
        `This needs the host ${host}, which is ${state === "stopped" ? state : "silent"}. Try again once it is back, or another has taken over.`,
      );
    return callHost(this.#engine, host, call);
  }

  /** Answers other hosts' calls for as long as this one reports. */
  answerCalls(handle: (call: RemoteCall) => Promise<unknown>): void {
    const look = async () => {
      if (this.#timer && !this.outage) await takeCalls(this.#engine, this.#services.host, handle).catch(() => {});
      setTimeout(look, CALLS_POLL_MS).unref();
    };
    void look();
  }

  /** Forgets the tasks that ended longer ago than this. */
  async prune(maxAgeMs: number): Promise<void> {
    await Promise.all([this.queue.prune(maxAgeMs), this.loans.prune(maxAgeMs)]);
    if (this.sharedLoop?.host !== this.#services.host && this.sharedLoop) return;
    for (const { task } of await this.listed.all())
      if (task.endedAt && Date.now() - Date.parse(task.endedAt) > maxAgeMs)
        await Promise.all([this.replicas.remove(task.id), this.listed.remove(task.id)]);
  }

  /** How many tasks other hosts are running, as of the last report. `here` is how many shared ones this host is. */
  activeElsewhere(here: number): number {
    return Math.max(0, this.#counts.claimed + this.#lent - here) + (this.loopElsewhere?.status.active ?? 0);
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
        await this.#hosts.put(this.#services.host, reportOf(status(), this.#lanes));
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
    if (!this.#engine.outage) this.#reports = await readReports(this.#hosts).catch(() => this.#reports);
    return this.#reports.filter(({ name }) => name !== this.#services.host).map(withAge);
  }

  async leave(status: Status): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    await this.#round;
    const report = reportOf(status, this.#lanes);
    // A host that leaves workers behind has not stopped: nobody can say what they do.
    if (status.workers.length === 0)
      await this.#hosts.put(report.name, { ...report, state: "stopped" }).catch(() => {});
  }

  async #count(): Promise<void> {
    const began = performance.now();
    const lanes = [PLAIN, ...agentNames(this.#services.config.current)];
    this.#counts = await this.queue.counts(lanes);
    this.#lent = this.sharedLoop ? (await this.loans.counts(lanes)).claimed : 0;
    this.#countAgainAt = began + Math.min((performance.now() - began) / COUNTING_SHARE, 30_000);
  }
}

export function reportOf({ host, now, degraded, intake, concurrency, workers }: Status, agents: string[]): HostReport {
  const state = degraded.length > 0 ? "degraded" : intake === "draining" || intake === "paused" ? intake : "up";
  return { name: host, state, reportedAt: now, agents, concurrency, workers };
}

/** The agents that are installed here, and plain commands. */
export function runnableAgents({ config, root }: FleetServices): string[] {
  const installed = (name: string) =>
    findProgram(programOf({ name, ...config.current.agents?.[name] }), process.env.PATH, root);
  return [PLAIN, ...agentNames(config.current).filter(installed)];
}
