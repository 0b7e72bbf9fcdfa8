import { randomUUID } from "node:crypto";
import { startProxy } from "./proxy.js";
import { Sandbox, until } from "./sandbox.js";

/** Daemons on one new queue, each with a project, a state folder and a path to the database of its own. */
export class Fleet {
  name = `q${randomUUID().slice(0, 8)}`;
  hosts = [];
  #database;
  #flags;

  constructor(database, flags = []) {
    this.#database = database;
    this.#flags = flags;
  }

  /** A sandbox with `start`, `daemon` and `link`. All hosts share one $OUT, and a worker knows its own as $HOST. */
  async host(name, options = {}) {
    const link = await startProxy(this.#database.port);
    const host = new Sandbox(options);
    this.hosts.push(host);
    host.out = this.hosts[0].out;
    const url = this.#database.url(options.direct ? undefined : link.port);
    Object.assign(host.env, { HOST: name, OUT: host.out });
    const start = async (...flags) => {
      const args = ["--host-name", name, "--queue-name", this.name, ...this.#flags, ...flags];
      host.daemon = await host.serve(args, { env: { UNWEDGE_QUEUE: url } });
      await until(async () => (await host.fetch("/healthz")).ok);
      return host;
    };
    return Object.assign(host, { name, link, start });
  }

  /** Resolves to the hosts once all listen. */
  start(...names) {
    return Promise.all(names.map(async (name) => (await this.host(name)).start()));
  }

  async dispose() {
    for (const host of this.hosts.toReversed()) {
      await host.dispose();
      host.link.close();
    }
  }
}
