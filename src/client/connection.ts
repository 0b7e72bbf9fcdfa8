import { isTaken } from "../os/processes.ts";
import type { Project } from "../os/project.ts";
import { type Address, findDaemon } from "./address.ts";
import { type Answer, Client, type Transport, Unreachable } from "./client.ts";
import { pause } from "./follow.ts";
import { send } from "./http.ts";
import type { SocketOpener } from "./subscribe.ts";

/** After a daemon has gone, a service manager or the user gets this long to bring back the one that they chose. */
const RESTART_AFTER_MS = 3000;
const PATIENCE_MS = 10_000;

/** A command line's way to its project's daemon. It finds the daemon again whenever it has lost it. */
export class Connection {
  readonly client: Client;
  readonly project: Project;
  readonly #starts: "never" | "first" | "always";
  #address: Promise<Address> | null = null;
  #lostAt: number | null = null;

  /** `starts` says when it may start a daemon: only if none is there at first, or also after losing one. */
  constructor(project: Project, starts: "never" | "first" | "always", found?: Address) {
    this.project = project;
    this.#starts = starts;
    this.#address = found ? Promise.resolve(found) : null;
    this.client = new Client(this.#transport);
  }

  async address(): Promise<Address> {
    const known = this.#address;
    // Once its process is gone, the port may be anyone's.
    if (known && !isTaken((await known).pid) && this.#address === known) this.#lose();
    this.#address ??= this.#find().catch((error) => {
      this.#address = null;
      throw error;
    });
    return this.#address;
  }

  readonly openSocket: SocketOpener = async (path) => {
    const [{ WebSocket }, { url, token }] = await Promise.all([import("ws"), this.address()]);
    return new WebSocket(url + path, { headers: { authorization: `Bearer ${token}` } });
  };

  readonly #transport: Transport = async (method, path, body, signal): Promise<Answer> => {
    const { url, token } = await this.address();
    const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
    const lost = (): never => {
      this.#lose();
      throw new Unreachable("The daemon went away. Try again; `unwedge status` says how it is.", true);
    };
    const response = await send(url + path, { method, headers, signal }, body).catch(lost);
    async function* chunks() {
      try {
        yield* response;
      } catch {
        lost();
      }
    }
    return { status: response.statusCode ?? 500, header: (name) => response.headers[name]?.toString(), body: chunks() };
  };

  #lose(): void {
    this.#address = null;
    this.#lostAt ??= performance.now();
  }

  async #find(): Promise<Address> {
    for (const began = performance.now(); ; await pause(50)) {
      const presence = await findDaemon(this.project.stateDir);
      if (presence.daemon === "running") {
        this.#lostAt = null;
        return presence.address;
      }
      const mayStart =
        this.#lostAt === null
          ? this.#starts !== "never"
          : this.#starts === "always" && performance.now() - this.#lostAt > RESTART_AFTER_MS;
      if (presence.daemon === "stopped" && !mayStart) throw new Unreachable("No daemon is running for this project.");
      if (performance.now() - began > PATIENCE_MS) {
        const pid = presence.daemon === "unresponsive" ? ` (pid ${presence.address.pid})` : "";
        throw new Unreachable(
          `The daemon${pid} does not answer. If it is stuck, kill it: the next one adopts its workers.`,
        );
      }
      if (presence.daemon === "unresponsive") continue;
      const { launchDaemon } = await import("./launch.ts");
      if (await launchDaemon({ project: this.project, flags: {}, lasting: false })) return this.#find();
    }
  }
}
