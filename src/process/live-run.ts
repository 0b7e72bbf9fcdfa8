import { statSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { setTimeout } from "node:timers/promises";
import { LIMITS, TEXT_KEPT } from "../contract/limits.ts";
import { codeOf, messageOf } from "../contract/refusal.ts";
import type { ExitReport, ProcessEvent, RunInput } from "../machines/worker/effects.ts";
import type { RunProcess } from "../machines/worker/facts.ts";
import { isReadOnly, readIfThere } from "../os/files.ts";
import { identify, isTaken, probe, processes } from "../os/processes.ts";
import { RunFiles } from "../os/run-files.ts";
import { checkRoomToSpawn, despiteShortage, noteShortage } from "../os/shortage.ts";
import type { FolderTrouble } from "../os/state-folder.ts";
import { send, type Tree } from "../os/tree.ts";
import type { Env } from "../secrets/environments.ts";
import type { Secrets } from "../secrets/secrets.ts";
import { survivorWarnings } from "./describe-tree.ts";
import { OutputFollower } from "./follower.ts";
import { type OrderDependencies, RunOrders } from "./orders.ts";
import { outputTail, scrub } from "./output.ts";
import { claimant, readPids } from "./pids.ts";
import { OutputReader } from "./reader.ts";
import { prepareWrapper, type SpawnPaths, spawnWrapper, Unspawnable, type Wrapper } from "./spawn.ts";
import { subAgentUsage } from "./sub-agent-usage.ts";
import type { Tailed, Tails } from "./tails.ts";

const READ_ONLY_RETRY_MS = 200;

export interface RunDependencies extends SpawnPaths, OrderDependencies {
  tails: Tails;
  folderTrouble(): FolderTrouble | null;
  /** Resolves once the heartbeat file is up to date. */
  shown(): Promise<void>;
}

/** Starts one run's process, or finds it again after a restart. It then reports what the process does, and ends it. */
export class LiveRun implements Tailed {
  readonly secrets: Secrets;
  readonly tree: Tree;
  readonly orders: RunOrders;
  /** A source command's output, from before it was masked. */
  listing: string | undefined;
  /** What its attached caller is to start. Null if that is not to happen. */
  readonly wrapperForCaller: Promise<Wrapper | null>;
  #offer: (wrapper: Wrapper | null) => void = () => {};
  readonly #input: RunInput;
  readonly #dependencies: RunDependencies;
  readonly #files: RunFiles;
  readonly #reader: OutputReader;
  readonly #output: OutputFollower;
  readonly #closed = new AbortController();
  #report: (event: ProcessEvent) => void;
  #process: RunProcess | null;
  /** The wrapper, while it is this daemon's own living child. Its pid cannot be reused meanwhile. */
  #child: number | null = null;
  /** The wrapper's exit code, which is the command's. It is used if a full disk left no `exit` file. */
  #childExit: number | null = null;
  #withheld: boolean;
  #readSinceScan = false;
  /** Why its output cannot be read, once that has been reported. */
  #outputLost: string | undefined;

  constructor(input: RunInput, secrets: Secrets, dependencies: RunDependencies, report: (event: ProcessEvent) => void) {
    const { run } = input;
    this.secrets = secrets;
    this.wrapperForCaller = new Promise((resolve) => {
      this.#offer = resolve;
    });
    this.#input = input;
    this.#dependencies = dependencies;
    this.#report = report;
    this.#process = run.process;
    this.#withheld = run.kill !== null;
    this.#files = new RunFiles(dependencies.stateDir, run.id);
    this.tree = this.#files.newTree();
    const wrote = (bytes: number) => this.#report({ type: "wrote", bytes });
    this.orders = new RunOrders(run, this.#files, this.tree, dependencies, wrote);
    this.#reader = new OutputReader(run, this.#files, this.secrets, dependencies.clock);
    this.#output = new OutputFollower(this.#reader, dependencies.clock, (reading) => {
      this.#readSinceScan = true;
      this.#report({ type: "output", reading });
    });
  }

  async start(env: Env): Promise<void> {
    if (this.#input.adopted) await this.#despiteShortage(() => this.#reader.adopt());
    try {
      const claimed = this.#input.adopted && (this.#process || readIfThere(this.#files.path("claim")) !== null);
      if (!claimed && !(await this.#despiteShortage(() => this.#spawn(env)))) return this.#report({ type: "exit" });
    } catch (error) {
      const exitCode = error instanceof Unspawnable ? error.exitCode : null;
      return this.#report({ type: "unspawnable", detail: this.secrets.mask(explain(error)), exitCode });
    }
    this.#offer(null);
    const process = await this.#find();
    if (process && !this.#input.run.process) this.#reportStart();
    if (process) this.orders.begin(process);
    if (this.#input.adopted) await this.#output.toEnd(this.#closed.signal);
    if (process && !(this.#input.adopted && (await this.#hasEnded())))
      this.#report({ type: "spawned", process, stdinClosed: this.#files.has("closed") });
    else if (process || this.#input.adopted) this.#report({ type: "exit" });
    else
      this.#report({ type: "unspawnable", detail: "its wrapper could not write to the state folder", exitCode: null });
    if (!this.#closed.signal.aborted) this.#dependencies.tails.add(this, this.#files);
  }

  /** Cancels the start of the command, if it has not started yet. */
  withhold(): void {
    this.#withheld = true;
  }

  /** Whether it has printed or exited, and has not been read since `moment` on the watchdog's clock. */
  hasNews(moment: number): boolean {
    try {
      if (this.#output.hasReadSince(Math.max(moment, this.orders.budgetsChangedAt))) return false;
      return this.#output.hasUnread || this.#hasExitStatus() || this.#newlyLost() !== undefined;
    } catch {
      return false; // Files that cannot be looked at cannot be read either.
    }
  }

  async poll(): Promise<"quiet" | "read" | "more"> {
    try {
      this.#reportLostOutput();
      // Check for the exit before reading, so that output from before the exit is reported first.
      const exited = this.#hasExitStatus();
      const read = await this.#output.next();
      if (exited) this.#reportExit();
      return this.#reader.behind ? "more" : read ? "read" : "quiet";
    } catch (error) {
      noteShortage(error);
      return "quiet"; // The output is safe in its file until the next sweep.
    }
  }

  inspect(closely: boolean): void {
    // Where markers are hidden, a process is lost once it leaves its group and its parent, unless it was seen before.
    if (processes.hidesMarkers && (closely || this.#readSinceScan)) this.tree.members().catch(() => {});
    this.#readSinceScan = false;
    // The cheap test of whether the pid is in use can be fooled by a zombie or a stranger, so a close look skips it.
    if (this.#child !== null || (!closely && this.#process && isTaken(this.#process.wrapper.pid))) return;
    this.#hasEnded().then(
      (ended) => ended && this.#reportExit(),
      () => {},
    );
  }

  async sweep(signal: "SIGTERM" | "SIGKILL", abort: AbortSignal): Promise<void> {
    this.withhold();
    // Without a process table, only our own child's group is certainly the run's.
    const blind = await processes.one(process.pid).then(
      () => false,
      () => true,
    );
    try {
      this.#dependencies.commit();
    } catch {
      // The order to kill goes on disk first, but the kill goes ahead even if it cannot.
    }
    // A wrapper that has not written its pids yet may have a hidden marker, so it is added by its pid.
    if (!this.#process && this.#child !== null) await this.#includeChild();
    if (blind && this.#child !== null) send(-this.#child, signal);
    await this.tree.end(signal, abort);
  }

  async collect(killed: boolean, readRest: boolean, env: Env): Promise<ExitReport> {
    const files = this.#files;
    this.#dependencies.tails.remove(this);
    this.orders.stop();
    const warnings = await survivorWarnings(this.tree, this.#process?.command.pid, killed);
    if (readRest) await this.#output.toEnd(this.#closed.signal);
    await this.#output.finish();
    this.#reportLostOutput();
    if (this.#reader.truncated && !this.#outputLost)
      warnings.push("It emptied its own output, as >/dev/stderr does. Use >&2 or >>/dev/stderr");
    if (this.#input.run.role === "source") this.listing = await outputTail(files, "stdout", LIMITS.requestBytes);
    const subAgents = await subAgentUsage(this.#input, files, env);
    await this.#scrub();
    files.removeInput();
    return this.#despiteShortage(async () => ({
      exitCode: files.numbers("exit")?.[0] ?? this.#childExit,
      exitedAt: statSync(files.path("exit"), { throwIfNoEntry: false })?.mtimeMs ?? null,
      guarded: (readIfThere(files.path("guarded")) || null) as ExitReport["guarded"],
      outputLost: this.#outputLost,
      summary: files.size("summary") > 0 ? await outputTail(files, "summary", TEXT_KEPT) : undefined,
      subAgentUsage: subAgents.usage,
      warnings: [...warnings, ...subAgents.warnings],
    }));
  }

  /** Lets go of the run. Its processes are left as they are. */
  close(): void {
    this.withhold();
    this.orders.stop();
    this.#offer(null);
    this.#closed.abort();
    this.#report = () => {};
    this.#dependencies.tails.remove(this);
  }

  async #includeChild(): Promise<void> {
    const id = this.#child === null ? null : await identify(this.#child).catch(() => null);
    if (id) this.tree.include(id);
  }

  /** Starts the wrapper. False if the start was cancelled meanwhile. */
  async #spawn(env: Env): Promise<boolean> {
    const { clock, commit, folderTrouble, shown } = this.#dependencies;
    // Let the machines finish their step, and save their decision to start before acting on it.
    await null;
    while (!this.#withheld && folderTrouble()?.kind === "read-only") await setTimeout(READ_ONLY_RETRY_MS);
    if (this.#withheld) return false;
    const trouble = folderTrouble();
    if (trouble) throw new Unspawnable(trouble.message);
    commit();
    const origin = clock.toSystem(this.#input.run.origin);
    const [prepared] = await Promise.all([
      prepareWrapper(this.#input, this.#files, env, origin, this.#dependencies),
      shown(),
    ]);
    if (await this.#isStartedByCaller(prepared)) return true;
    if (this.#withheld) return false;
    checkRoomToSpawn(0);
    const wrapper = spawnWrapper(prepared);
    if (wrapper.pid === undefined) throw (await wrapper).cause;
    this.#child = wrapper.pid;
    wrapper.once("exit", (code) => {
      this.#child = null;
      // A wrapper that lost the claim to an earlier one never ran the command.
      if ((this.#process?.wrapper.pid ?? (this.#input.adopted ? null : wrapper.pid)) === wrapper.pid)
        this.#childExit = code;
      this.#dependencies.tails.wake(this);
      this.inspect(true);
    });
    return true;
  }

  /** Waits for an attached caller to start the wrapper. If it has gone, as with its terminal, that is left to us. */
  async #isStartedByCaller(wrapper: Wrapper): Promise<boolean> {
    const { attached } = this.#input.launch;
    if (!attached) return false;
    this.#offer(wrapper);
    const isClaimed = () => this.#files.size("claim") > 0;
    for (let pause = 1; !isClaimed() && !this.#withheld && isTaken(attached.pid); pause = Math.min(pause + 1, 20))
      await setTimeout(pause);
    // The caller may be starting it just now. Whoever makes the claim first decides.
    if (this.#withheld && !this.#closed.signal.aborted)
      return writeFile(this.#files.path("claim"), "", { flag: "wx" }).then(
        () => false,
        () => true,
      );
    return isClaimed();
  }

  /** Waits until the command has started. Null if it never will. */
  async #find(): Promise<RunProcess | null> {
    for (let pause = 1; !this.#process && !this.#closed.signal.aborted; pause = Math.min(pause * 2, 100)) {
      const starting = this.#child !== null || (await this.#despiteShortage(() => claimant(this.#files))) !== null;
      this.#process = await this.#despiteShortage(() => readPids(this.#files, () => this.#child));
      if (!this.#process && !starting && pause > 50) return null;
      if (!this.#process) await setTimeout(pause);
    }
    if (!this.#process) return null;
    const { wrapper, guard, command, feeder } = this.#process;
    this.tree.include(wrapper, command, ...(feeder ? [feeder] : []));
    const alive = !this.#input.adopted || (await probe(wrapper)) === "alive";
    this.tree.setHelpers(wrapper.pid, guard.pid, alive, feeder?.pid);
    return this.#process;
  }

  async #hasEnded(): Promise<boolean> {
    if (this.#files.size("exit") > 0) return true;
    if (!this.#process) return false;
    return (await probe(this.#process.wrapper)) === "gone" && (await probe(this.#process.command)) === "gone";
  }

  #reportExit(): void {
    if (this.#process) this.#report({ type: "exit" });
  }

  #newlyLost(): string | undefined {
    return this.#process && !this.#outputLost ? this.#files.whyOutputIsLost() : undefined;
  }

  #reportLostOutput(): void {
    const cause = this.#newlyLost();
    if (!cause) return;
    this.#outputLost = cause;
    this.#report({ type: "outputLost", cause });
  }

  /** An ended run's output is served as it is, so the run does not end while a secret in it cannot be overwritten. */
  async #scrub(): Promise<void> {
    for (;;) {
      try {
        return await this.#despiteShortage(() => scrub(this.#files, this.secrets));
      } catch (error) {
        if (!isReadOnly(error)) throw error;
        await setTimeout(READ_ONLY_RETRY_MS, null, { signal: this.#closed.signal });
      }
    }
  }

  #hasExitStatus(): boolean {
    return this.#childExit !== null || this.#files.size("exit") > 0;
  }

  /** The command writes the `pids` file as it starts, so that file's time holds however late it is found. */
  #reportStart(): void {
    const { clock } = this.#dependencies;
    const at = Math.round(statSync(this.#files.path("pids"), { throwIfNoEntry: false })?.mtimeMs ?? 0);
    const origin = clock.now() - Math.max(0, clock.epoch() - at);
    if (this.#withheld || origin <= this.#reader.origin) return;
    this.#reader.origin = origin;
    this.#report({ type: "started", origin, at: Math.min(at, clock.epoch()) });
  }

  #despiteShortage<T>(attempt: () => Promise<T>): Promise<T> {
    return despiteShortage(attempt, this.#closed.signal);
  }
}

function explain(error: unknown): string {
  if (codeOf(error) === "E2BIG") return "its arguments or environment are too long for the system";
  return messageOf(error);
}
