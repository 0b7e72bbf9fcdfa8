import { fromCallback, fromPromise } from "xstate";
import type { ProcessEvent, ProcessOrder, RunInput, Subject, ToolOrder } from "../../machines/worker/effects.ts";
import type { RunFacts } from "../../machines/worker/facts.ts";
import { RunFiles } from "../../os/run-files.ts";
import { Closer } from "../../process/closer.ts";
import { listProcesses } from "../../process/describe-tree.ts";
import { endTool, findTool } from "../../process/end-tool.ts";
import { LiveRun, type RunDependencies } from "../../process/live-run.ts";
import { findIdleCause, memoryOver, readCounters } from "../../process/measure.ts";
import { scrub } from "../../process/output.ts";
import type { Wrapper } from "../../process/spawn.ts";
import type { Environments } from "../../secrets/environments.ts";
import type { Secrets } from "../../secrets/secrets.ts";

/** The worker machine's effects on processes. Live runs are kept here, so that they outlast an actor that throws. */
export class Runs {
  readonly #live = new Map<string, LiveRun>();
  readonly #dependencies: RunDependencies;
  readonly #environments: Environments;
  readonly #closer: Closer;
  /** What the latest source command printed, unmasked: it holds prompts, which must reach their agents unchanged. */
  listing = "";

  constructor(dependencies: RunDependencies, environments: Environments) {
    this.#dependencies = dependencies;
    this.#environments = environments;
    this.#closer = new Closer(dependencies);
  }

  readonly actors = {
    process: fromCallback<ProcessOrder, RunInput>(({ input, sendBack, receive }) => {
      const env = this.#environments.of(input.launch.owner);
      const secrets = this.#environments.secretsOf(input.launch.owner);
      const live = new LiveRun(input, secrets, this.#dependencies, (event: ProcessEvent) => {
        if (event.type === "unspawnable") this.#forget(input.run.id);
        sendBack(event);
      });
      this.#live.set(input.run.id, live);
      receive((order) => (order.type === "withhold" ? live.withhold() : live.orders.update(order.run)));
      if (input.run.channel) this.#closer.cover(input.run.id);
      // On any error, report an exit: the worker then ends whatever processes did start.
      live.start(env).catch(() => sendBack({ type: "exit" }));
      return () => this.#release(input.run.id);
    }),
    catchUp: fromPromise(({ input }: { input: { runId: string } }) => this.catchUp(input.runId)),
    diagnose: fromPromise(({ input }: { input: RunFacts }) => {
      const { tree, secrets } = this.#of(input.id);
      return listProcesses(tree, secrets);
    }),
    counters: fromPromise(async ({ input }: { input: Subject }) => readCounters(this.#of(input.runId).tree, input)),
    idleCause: fromPromise(async ({ input }: { input: Subject }) => findIdleCause(this.#of(input.runId).tree, input)),
    memoryOver: fromPromise(async ({ input }: { input: { runId: string; limit: number } }) =>
      memoryOver(this.#of(input.runId).tree, input.limit),
    ),
    findTool: fromPromise(async ({ input }: { input: Subject }) => findTool(this.#of(input.runId).tree, input)),
    endTool: fromPromise<void, ToolOrder>(async ({ input, signal }) => {
      // The rescue goes on record first, if the disk allows. If the call has just ended by itself, this read aborts `signal`.
      await Promise.resolve()
        .then(this.#dependencies.commit)
        .catch(() => {});
      await this.catchUp(input.runId);
      await endTool(this.#of(input.runId).tree, input, signal);
    }),
    sweep: fromPromise<void, { run: RunFacts; signal: "SIGTERM" | "SIGKILL" }>(({ input, signal }) =>
      this.#of(input.run.id).sweep(input.signal, signal),
    ),
    collect: fromPromise(async ({ input }: { input: RunFacts }) => {
      const live = this.#of(input.id);
      const report = await live.collect(
        input.kill !== null,
        input.kill?.ending?.reason !== "output",
        this.#environments.of(input.taskId),
      );
      this.#closer.uncover(input.id);
      this.listing = live.listing ?? this.listing;
      return report;
    }),
  };

  /** Null unless the run waits for its attached caller to start it. */
  async wrapperForCaller(id: string): Promise<Wrapper | null> {
    return (await this.#live.get(id)?.wrapperForCaller) ?? null;
  }

  /** Reads what a run has printed since it was last read. */
  async catchUp(id: string): Promise<void> {
    const live = this.#live.get(id);
    if (live) await this.#dependencies.tails.check(live);
  }

  /** Whether a run has printed or exited, and has not been read since `moment` on the watchdog's clock. */
  hasNews(id: string, moment: number): boolean {
    return this.#live.get(id)?.hasNews(moment) ?? false;
  }

  /** The secrets to mask in a run's output. Null once it has ended, and its files are clean. */
  secretsOf(run: RunFacts): Secrets | null {
    return run.end ? null : (this.#live.get(run.id)?.secrets ?? this.#environments.secretsOf(run.taskId));
  }

  /** Ends the processes of a run that no actor watches any more. */
  async abandon(run: RunFacts): Promise<void> {
    this.#release(run.id);
    const files = new RunFiles(this.#dependencies.stateDir, run.id);
    const tree = files.newTree();
    if (run.process) {
      tree.include(run.process.wrapper, run.process.command);
      tree.setHelpers(run.process.wrapper.pid, run.process.guard.pid, false, run.process.feeder?.pid);
    }
    await tree
      .end("SIGTERM", AbortSignal.timeout(Math.min(run.budgets.grace ?? Infinity, 60_000)))
      .catch(() => tree.end("SIGKILL", AbortSignal.timeout(10_000)))
      .catch(() => {});
    this.#forget(run.id);
    await scrub(files, this.#environments.secretsOf(run.taskId));
  }

  #of(id: string): LiveRun {
    const live = this.#live.get(id);
    if (!live) throw new Error(`run ${id} is not live`);
    return live;
  }

  /** For a run that ends without being collected. */
  #forget(id: string): void {
    this.#closer.uncover(id);
    new RunFiles(this.#dependencies.stateDir, id).removeInput();
  }

  #release(id: string): void {
    this.#live.get(id)?.close();
    this.#live.delete(id);
  }
}
