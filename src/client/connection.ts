import { isTaken } from "../os/processes.ts";
import type { Project } from "../os/project.ts";
import { type Address, findDaemon } from "./address.ts";
import { type Client, createClient } from "./client.ts";
import { nodeTransport } from "./node-transport.ts";
import { pause } from "./retry.ts";
import { type Transport, Unreachable } from "./transport.ts";

/** After a daemon has gone, a service manager or the user has this long to restart it before we start our own. */
const RESTART_AFTER_MS = 3000;
const FIND_TIMEOUT_MS = 10_000;

/** When to start a daemon: never, only if none is there at first, or also after losing one. */
export type StartPolicy = "never" | "first" | "always";

/** A client of a project's daemon, found through the state folder, and found again after a restart. */
export class Connection {
  readonly client: Client;
  readonly transport: Transport;
  readonly project: Project;
  readonly #starts: StartPolicy;
  #address: Address | undefined;
  #lostAt: number | null = null;
  /** Shared by calls that are made at once, so that they start one daemon between them. */
  #launching: Promise<unknown> | undefined;

  constructor(project: Project, starts: StartPolicy, found?: Address) {
    this.project = project;
    this.#starts = starts;
    this.#address = found;
    this.transport = nodeTransport(
      (signal) => this.address(signal),
      () => {
        this.#forget();
        return new Unreachable("The daemon went away. Try again; `unwedge status` says how it is.", true);
      },
      project.agentOf,
    );
    this.client = createClient(this.transport);
  }

  async address(signal?: AbortSignal): Promise<Address> {
    // Once the daemon's process is gone, another program may have its port, and must not be sent the token.
    if (this.#address && !isTaken(this.#address.pid)) this.#forget();
    this.#address ??= await this.#find(signal);
    return this.#address;
  }

  #forget(): void {
    this.#address = undefined;
    this.#lostAt ??= performance.now();
  }

  async #find(signal?: AbortSignal): Promise<Address> {
    for (const began = performance.now(); ; await pause(50, signal)) {
      signal?.throwIfAborted();
      const presence = await findDaemon(this.project.stateDir, undefined, { signal, stay: this.#starts !== "never" });
      signal?.throwIfAborted();
      if (presence.daemon === "running") {
        this.#lostAt = null;
        return presence.address;
      }
      // In a sandbox the state folder is hidden, and a daemon that an agent started would count against no limit.
      if (presence.daemon === "stopped" && this.project.agentOf)
        throw new Unreachable(
          "The daemon that supervises your task cannot be reached from here. Go on with your task.",
        );
      if (presence.daemon === "stopped" && !this.#mayStart())
        throw new Unreachable("No daemon is running for this project. `unwedge serve` starts one.");
      if (performance.now() - began > FIND_TIMEOUT_MS) {
        const pid = presence.daemon === "unresponsive" ? ` (pid ${presence.address.pid})` : "";
        throw new Unreachable(
          `The daemon${pid} does not answer. If it is stuck, kill it: the next one adopts its workers.`,
        );
      }
      if (presence.daemon === "stopped" && (await this.#launch())) return this.#find(signal);
    }
  }

  #mayStart(): boolean {
    if (this.#lostAt === null) return this.#starts !== "never";
    return this.#starts === "always" && performance.now() - this.#lostAt > RESTART_AFTER_MS;
  }

  /** Resolves to null if another process started a daemon first. */
  #launch(): Promise<unknown> {
    this.#launching ??= import("./launch.ts")
      .then(({ launchDaemon }) => launchDaemon({ project: this.project, flags: {}, persistent: false }))
      .finally(() => {
        this.#launching = undefined;
      });
    return this.#launching;
  }
}
