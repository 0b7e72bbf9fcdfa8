import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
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

/**
 * Hosts that each have a clone of one bare remote. `script` is their agent's shell, with `$item` and `$try`. The remote
 * records each commit that its main branch moves to in `$OUT/moves`.
 */
export async function hostsWithRemote(fleet, names, { files, script, flags = [], prepare }) {
  const hosts = [];
  for (const name of names) hosts.push(await fleet.host(name, hosts.length === 0 ? { git: true, files } : {}));
  const [first] = hosts;
  const remote = join(first.base, "remote.git");
  first.git("init", "-q", "--bare", "-b", "main", remote);
  first.git("remote", "add", "origin", remote);
  for (const host of hosts) {
    host.git("config", "--global", "user.name", "Test");
    host.git("config", "--global", "user.email", "test@example.com");
    prepare?.(host);
    if (host === first) first.git("push", "-qu", "origin", "main");
    else host.git("clone", "-q", remote, ".");
    host.program(
      "claude",
      `item=$UNWEDGE_TASK_TITLE try=$UNWEDGE_ATTEMPT; echo "$HOST $try $item" >>$OUT/runs\n${script}`,
    );
  }
  const hook = `#!/bin/sh\nwhile read old new ref; do [ $ref != refs/heads/main ] || echo $new >>${first.out}/moves; done\n`;
  writeFileSync(join(remote, "hooks/post-receive"), hook, { mode: 0o755 });
  await Promise.all(hosts.map((host) => host.start(...flags)));
  return { hosts, onRemote: (...args) => first.git("-C", remote, ...args) };
}
