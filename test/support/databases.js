// PostgreSQL and Redis servers of our own, on loopback and in a scratch folder. They need no test runner.

import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { execa, execaSync } from "execa";
import { until } from "./sandbox.js";

export const ENGINES = ["postgres", "redis"];
/** It has to be escaped in a URL. Its first word is what tests look for in places where it must not be. */
export const PASSWORD = "opensesame@/+1";

/** Besides the `ENGINES`, there are `cluster`, and `pgbouncer` with `options` of `{ postgres, settings }`. */
export async function startDatabase(engine, options) {
  const dir = mkdtempSync(join(tmpdir(), `uw-${engine}-`));
  const port = await freePort();
  const { launch, ready, crashSignal, url, dump } = await { postgres, redis, cluster, pgbouncer }[engine](
    dir,
    port,
    options,
  );
  let server;
  const database = {
    port,
    /** With `via`, through a proxy on that port. */
    url: (via = port, password = PASSWORD) => url(via, encodeURIComponent(password)),
    /** All that it stores, as text. */
    dump: () => dump(database.url()),
    async start() {
      if (server) return;
      const started = launch();
      let log = "";
      started.all.on("data", (text) => {
        log = (log + text).slice(-10_000);
      });
      server = started;
      await until(() => started.exitCode !== null || ready.test(log), `${engine} to start`);
      if (started.exitCode !== null) throw new Error(`${engine} did not start: ${log}`);
    },
    /** With no orderly shutdown, so that the next start recovers from the log. */
    async crash() {
      server?.kill(crashSignal);
      await server;
      server = undefined;
    },
    async dispose() {
      await database.crash();
      rmSync(dir, { recursive: true, force: true });
    },
  };
  await database.start();
  return database;
}

const SERVER = { all: true, buffer: false, reject: false, stdin: "ignore", forceKillAfterDelay: false };

/** PostgreSQL and PgBouncer will not run as root. */
function unprivilegedIn(dir) {
  const id = (flag) => Number(execaSync("id", [flag, "nobody"]).stdout);
  const user = process.getuid() === 0 ? { uid: id("-u"), gid: id("-g") } : {};
  if (user.uid) chownSync(dir, user.uid, user.gid);
  return { ...user, cwd: dir, env: { LC_ALL: "C", PATH: `${process.env.PATH}:/usr/sbin` } };
}

async function postgres(dir, port) {
  const versions = existsSync("/usr/lib/postgresql") ? readdirSync("/usr/lib/postgresql") : [];
  const program = (name) => (versions.length > 0 ? `/usr/lib/postgresql/${versions.at(-1)}/bin/${name}` : name);
  const place = unprivilegedIn(dir);
  writeFileSync(join(dir, "password"), PASSWORD, { mode: 0o644 });
  const access = ["--username=unwedge", "--pwfile=password", "--auth=scram-sha-256"];
  await execa(program("initdb"), ["-D", "data", "--encoding=UTF8", "--no-sync", ...access], place);
  // Only the server is ever crashed, never the machine, so what it has written need not reach the disk.
  const args = ["-D", "data", "-p", String(port), "-h", "127.0.0.1", "-k", "", "-c", "fsync=off"];
  return {
    launch: () => execa(program("postgres"), args, { ...SERVER, ...place }),
    ready: /ready to accept connections/,
    crashSignal: "SIGQUIT",
    url: (via, password) => `postgres://unwedge:${password}@127.0.0.1:${via}/postgres`,
    dump: async (url) => (await execa(program("pg_dump"), [url])).stdout,
  };
}

function pgbouncer(dir, port, { postgres, settings }) {
  const own = [`listen_port = ${port}`, "listen_addr = 127.0.0.1", "unix_socket_dir =", "auth_file = users"];
  const lines = ["[databases]", `* = host=127.0.0.1 port=${postgres.port}`, "[pgbouncer]", ...own, ...settings];
  writeFileSync(join(dir, "pgbouncer.ini"), lines.join("\n"), { mode: 0o644 });
  writeFileSync(join(dir, "users"), `"unwedge" "${PASSWORD}"\n`, { mode: 0o644 });
  return {
    launch: () => execa("pgbouncer", ["pgbouncer.ini"], { ...SERVER, ...unprivilegedIn(dir) }),
    ready: /process up/,
    crashSignal: "SIGKILL",
    url: (via, password) => `postgres://unwedge:${password}@127.0.0.1:${via}/postgres`,
  };
}

/** A Redis Cluster of one node, which has every slot. */
async function cluster(dir, port) {
  const node = `${"a".repeat(40)} :0@0 myself,master - 0 0 0 connected 0-16383`;
  writeFileSync(join(dir, "nodes.conf"), `${node}\nvars currentEpoch 0 lastVoteEpoch 0\n`);
  const server = redis(dir, port, ["--cluster-enabled", "yes", "--cluster-port", String(await freePort())]);
  return { ...server, ready: /Cluster state changed: ok/ };
}

function redis(dir, port, more = []) {
  const args = ["--port", String(port), "--bind", "127.0.0.1", "--requirepass", PASSWORD, "--dir", dir, ...more];
  const storage = ["--save", "", "--appendonly", "yes", "--appendfsync", "no"];
  return {
    launch: () => execa("redis-server", [...args, ...storage], SERVER),
    ready: /Ready to accept connections/,
    crashSignal: "SIGKILL",
    url: (via, password) => `redis://:${password}@127.0.0.1:${via}`,
    dump() {
      const logs = join(dir, "appendonlydir");
      return readdirSync(logs)
        .map((name) => readFileSync(join(logs, name), "utf8"))
        .join("");
    },
  };
}

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}
