// Each supervisor behind one interface. A worker is `{ script, agent?, budgets? }`, and none is ever restarted.

import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { Agent, request } from "node:http";
import { createRequire } from "node:module";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { execa } from "execa";
import { alive, ROOT, Sandbox, until } from "../test/support/sandbox.js";

const TOOLS = join(ROOT, ".tools");
const agent = new Agent({ keepAlive: true });

function call(options, body) {
  return new Promise((resolve, reject) =>
    request({ agent, ...options }, (response) => resolve(text(response)))
      .on("error", reject)
      .end(body),
  );
}

function findProgram(name, path = "/usr/bin") {
  return path
    .split(":")
    .map((dir) => join(dir, name))
    .find(existsSync);
}

export function unwedge(box) {
  const post = (worker) => box.add(worker.script, { agent: worker.agent, budgets: worker.budgets });
  return {
    start: async (options) => (await box.serve(["--concurrency", "2000"], options)).pid,
    async launch(workers) {
      const ids = [];
      for (const worker of workers) ids.push(await post(worker));
      return ids;
    },
    async client() {
      const { url, token } = box.address;
      const options = {
        host: "127.0.0.1",
        port: new URL(url).port,
        path: "/status",
        headers: { authorization: `Bearer ${token}` },
      };
      return { list: async () => JSON.parse(await call(options)), close() {} };
    },
    status: () => box.cli(["status"]),
    stopWorker: (id) => box.cli(["kill", id]),
  };
}

export function pm2(box) {
  const home = join(box.base, "pm2");
  Object.assign(box.env, { PM2_HOME: home, PM2_DISABLE_VERSION_CHECK: "true", PM2_DISCRETE_MODE: "true" });
  const cli = (...args) => box.exec(process.execPath, [join(TOOLS, "pm2/node_modules/pm2/bin/pm2"), ...args]);
  const declare = () => cli("start", join(box.dir, "apps.json"));
  return {
    async start() {
      await cli("ping");
      if (existsSync(join(box.dir, "apps.json"))) await declare();
      return Number(readFileSync(join(home, "pm2.pid"), "utf8"));
    },
    async launch(workers) {
      const app = ({ script }, n) => ({
        name: `w${n}`,
        script: "/bin/sh",
        args: ["-c", script],
        interpreter: "none",
        autorestart: false,
      });
      box.write("apps.json", JSON.stringify({ apps: workers.map(app) }));
      await declare();
      return workers.map((_, n) => `w${n}`);
    },
    async client() {
      // Its module makes a default client as it loads, which must not touch the user's own home.
      Object.assign(process.env, { PM2_HOME: home, PM2_DISABLE_VERSION_CHECK: "true", PM2_DISCRETE_MODE: "true" });
      const api = new (createRequire(join(TOOLS, "pm2/"))("pm2").custom)({ pm2_home: home });
      await new Promise((connected) => api.connect(connected));
      return {
        list: () => new Promise((listed) => api.list(listed)),
        close: () => new Promise((closed) => api.disconnect(closed)),
      };
    },
    status: () => cli("ls"),
    stopWorker: (name) => cli("stop", name),
  };
}

export function supervisord(box) {
  const [socketPath, logs, config] = ["supervisor.sock", "logs", "supervisord.conf"].map((name) =>
    join(box.base, name),
  );
  const head = `[unix_http_server]\nfile=${socketPath}\n[supervisord]\nlogfile=${box.base}/log\npidfile=${box.base}/pid\nchildlogdir=${logs}\nminfds=4096
[rpcinterface:supervisor]\nsupervisor.rpcinterface_factory=supervisor.rpcinterface:make_main_rpcinterface\n[supervisorctl]\nserverurl=unix://${socketPath}\n`;
  const cli = (...args) => box.exec("supervisorctl", ["-c", config, ...args]);
  mkdirSync(logs);
  writeFileSync(config, head);
  return {
    async start() {
      const { pid } = box.exec("supervisord", ["-n", "-s", "-c", config], { stdout: "ignore", stderr: "ignore" });
      await until(async () => (await cli("pid")).stdout === String(pid));
      return pid;
    },
    async launch(workers) {
      const program = ({ script }, n) =>
        `[program:w${n}]\ncommand=/bin/sh ${box.write(`w${n}.sh`, script)}\nautorestart=false\nstartsecs=0\nstdout_logfile_maxbytes=0\nstopasgroup=true\nstopwaitsecs=2\n`;
      writeFileSync(config, head + workers.map(program).join(""));
      await cli("update");
      return workers.map((_, n) => `w${n}`);
    },
    async client() {
      const body = "<methodCall><methodName>supervisor.getAllProcessInfo</methodName><params/></methodCall>";
      return {
        list: () =>
          call({ socketPath, path: "/RPC2", method: "POST", headers: { "content-length": body.length } }, body),
        close() {},
      };
    },
    status: () => cli("status"),
    stopWorker: (name) => cli("stop", name),
  };
}

/** pueue has no client library for Node, so only its command is timed. */
export function pueue(box) {
  const [client, daemon] = ["pueue", "pueued"].map(pueueProgram);
  const cli = (...args) => box.exec(client, args);
  box.env.XDG_RUNTIME_DIR = box.base;
  return {
    async start() {
      const { pid } = box.exec(daemon, [], { stdout: "ignore", stderr: "ignore" });
      await until(async () => (await cli("parallel", "0")).exitCode === 0, "pueued", 5000);
      return pid;
    },
    async launch(workers) {
      const ids = [];
      for (const { script } of workers) ids.push((await cli("add", "--print-task-id", "--", script)).stdout);
      return ids;
    },
    status: () => cli("status"),
    stopWorker: (id) => cli("kill", id),
  };
}

function pueueProgram(name) {
  return findProgram(name, `${TOOLS}/pueue/bin:${process.env.PATH}`);
}

/** Installs pm2, and returns the supervisors that this machine has. */
export async function available() {
  if (!existsSync(join(TOOLS, "pm2/node_modules/pm2"))) {
    await execa("npm", [
      "install",
      "--prefix",
      join(TOOLS, "pm2"),
      "--no-audit",
      "--no-fund",
      "--ignore-scripts",
      "pm2@7.0",
    ]);
  }
  if (!pueueProgram("pueued") && findProgram("micromamba", process.env.PATH)) {
    await execa("micromamba", ["create", "-y", "-p", join(TOOLS, "pueue"), "-c", "conda-forge", "pueue"], {
      reject: false,
    });
  }
  return [
    unwedge,
    pm2,
    ...(findProgram("supervisord") ? [supervisord] : []),
    ...(pueueProgram("pueued") ? [pueue] : []),
  ];
}

/** Runs `work` with a supervisor started in a scratch home. Its environment holds an API key, so masking is on. */
export async function withSupervisor(make, work, options) {
  const box = new Sandbox({ env: { BENCH_API_KEY: "sk-bench-0123456789abcdef" } });
  const supervisor = make(box);
  const pids = [];
  const start = async () => pids[pids.push(await supervisor.start(options)) - 1];
  try {
    return await work({ box, ...supervisor, start, pid: await start() });
  } finally {
    // pm2 overwrites its environment with its title, so the sandbox would not find it.
    for (const pid of pids.filter(alive)) process.kill(pid, "SIGKILL");
    await box.dispose();
  }
}
