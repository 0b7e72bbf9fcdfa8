import { fromCallback, fromPromise } from "xstate";
import type { ProcessEvent, ProcessOrder, RunInput } from "../../machines/worker/effects.ts";
import type { RunFacts } from "../../machines/worker/facts.ts";
import { RunFiles } from "../../os/run-files.ts";
import { Tree } from "../../os/tree.ts";
import type { Environments } from "../environments.ts";
import { Secrets } from "../secrets.ts";
import { LiveRun, type Surroundings } from "./live-run.ts";
import { scrub } from "./output.ts";

/** The worker machine's effects on processes. Runs are held here, outside the actors, which may throw. */
export class Runs {
  readonly #live = new Map<string, LiveRun>();
  readonly #around: Surroundings;
  readonly #environments: Environments;
  /** What the latest source command printed. Its file is masked by now, and a prompt must reach its agent whole. */
  listing = "";

  constructor(around: Surroundings, environments: Environments) {
    this.#around = around;
    this.#environments = environments;
  }

  readonly actors = {
    process: fromCallback<ProcessOrder, RunInput>(({ input, sendBack, receive }) => {
      const env = this.#environments.of(input.launch.owner);
      const live = new LiveRun(input, env, this.#around, (event: ProcessEvent) => sendBack(event));
      this.#live.set(input.run.id, live);
      receive(() => live.withhold());
      // Whatever went wrong, the run's end sweeps up all that bears its marker.
      live.start(env).catch(() => sendBack({ type: "exit" }));
      return () => this.#release(input.run.id);
    }),
    diagnose: fromPromise(({ input }: { input: RunFacts }) => this.#of(input).sample()),
    sweep: fromPromise<void, { run: RunFacts; signal: "SIGTERM" | "SIGKILL" }>(({ input, signal }) =>
      this.#of(input.run).sweep(input.signal, signal),
    ),
    collect: fromPromise(async ({ input }: { input: RunFacts }) => {
      const live = this.#of(input);
      const remains = await live.collect(input.kill !== null, input.kill?.ending?.reason !== "output");
      this.listing = live.listing ?? this.listing;
      return remains;
    }),
  };

  /** Reads what a run has printed since it was last read. */
  catchUp(id: string | undefined): void {
    const live = this.#live.get(id ?? "");
    if (live) this.#around.tails.check(live);
  }

  /** The secrets to mask in a run's output. Null once it has ended, and its files are clean. */
  secretsOf(run: RunFacts): Secrets | null {
    return run.end ? null : (this.#live.get(run.id)?.secrets ?? new Secrets(this.#environments.of(run.taskId)));
  }

  /** Ends the processes of a run that no actor watches any more. */
  async abandon(run: RunFacts): Promise<void> {
    this.#release(run.id);
    const tree = new Tree(run.id);
    if (run.process) {
      tree.include(run.process.wrapper, run.process.command);
      tree.setHelpers(run.process.wrapper.pid, run.process.guard.pid, false);
    }
    await tree
      .end("SIGTERM", AbortSignal.timeout(Math.min(run.budgets.grace ?? Infinity, 60_000)))
      .catch(() => tree.end("SIGKILL", AbortSignal.timeout(10_000)))
      .catch(() => {});
    await scrub(new RunFiles(this.#around.stateDir, run.id), new Secrets(this.#environments.of(run.taskId)));
  }

  #of(run: RunFacts): LiveRun {
    const live = this.#live.get(run.id);
    if (!live) throw new Error(`run ${run.id} is not live`);
    return live;
  }

  #release(id: string): void {
    this.#live.get(id)?.close();
    this.#live.delete(id);
  }
}
