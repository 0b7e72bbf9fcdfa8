// A scratch project, and the built command run in it. It needs no test runner, so the chaos run and the benchmark use it too.

import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { execa, execaSync } from "execa";
import { WebSocket } from "ws";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const BIN = join(ROOT, "dist/unwedge.js");

/** Runs the command that follows its options. */
const INHIBITOR = `#!/bin/sh\nwhile case $1 in -*) ;; *) false;; esac; do shift; done\nexec "$@"\n`;

/** Resolves to the first truthy value of `look`. While it throws, it is tried again. */
export async function until(look, what = look.toString(), timeoutMs = 45_000) {
  let failure;
  const began = performance.now();
  // A look may cost a request or a process, so the pauses grow.
  const pause = () => setTimeout(Math.min(200, 20 + (performance.now() - began) / 10));
  for (; performance.now() - began < timeoutMs; await pause()) {
    try {
      const value = await look();
      if (value) return value;
      failure = undefined;
    } catch (error) {
      failure = error;
    }
  }
  throw new Error(`Timed out waiting for: ${what}`, { cause: failure });
}

export function alive(pid) {
  const { stdout } = execaSync("ps", ["-o", "stat=", "-p", String(pid)], { reject: false });
  return stdout.trim() !== "" && !stdout.trim().startsWith("Z");
}

export class Sandbox {
  #children = new Set();
  #sockets = new Set();

  /** `files` are written into the project. With `git`, they are its first commit. `bin` is the build to run. */
  constructor({ files = {}, git = false, env = {}, bin = BIN } = {}) {
    this.bin = bin;
    this.base = realpathSync(mkdtempSync(join(tmpdir(), "uw-")));
    /** The project. */
    this.dir = join(this.base, "project");
    /** For what workers record, outside the project. They know it as $OUT. */
    this.out = join(this.base, "out");
    for (const dir of [this.dir, this.out, join(this.base, "home"), join(this.base, "bin")]) mkdirSync(dir);
    this.env = {
      // No agent CLI of the user's own is ever on it.
      PATH: `${join(this.base, "bin")}:${this.#tools()}`,
      HOME: join(this.base, "home"),
      LANG: "C.UTF-8",
      TMUX_TMPDIR: this.base,
      UNWEDGE_STATE_DIR: join(this.base, "state"),
      OUT: this.out,
      /** Every process that descends from this sandbox carries it. */
      SANDBOX: this.base,
      ...env,
    };
    this.state = this.env.UNWEDGE_STATE_DIR;
    for (const [name, content] of Object.entries(files)) this.write(name, content);
    if (!git) return;
    this.git("init", "-q", "-b", "main");
    this.git("config", "user.name", "Test");
    this.git("config", "user.email", "test@example.com");
    this.git("add", "-A");
    this.git("commit", "-q", "--allow-empty", "-m", "Start");
  }

  write(name, content, mode) {
    const path = join(this.dir, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content, { mode });
    return path;
  }

  read(name) {
    return readFileSync(join(this.dir, name), "utf8");
  }

  /** The lines of a file in $OUT, or none. */
  recorded(name) {
    const path = join(this.out, name);
    return existsSync(path) ? readFileSync(path, "utf8").split("\n").filter(Boolean) : [];
  }

  /** A recorded prompt, without the request for a report that ends it. */
  prompt(name) {
    const lines = this.recorded(name);
    return lines.slice(0, lines.includes("---") ? lines.lastIndexOf("---") : undefined);
  }

  /** Makes a file in $OUT, for a worker that waits for it. */
  signal(name) {
    writeFileSync(join(this.out, name), "");
  }

  /** Puts a shell script on PATH. One that stands in for claude or pi is too old for a live session. */
  program(name, script) {
    if (["claude", "pi"].includes(name)) script = `[ "$1" = --version ] && echo 0.1.0 && exit\n${script}`;
    writeFileSync(join(this.base, "bin", name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  }

  git(...args) {
    return execaSync("git", args, { cwd: this.dir, env: this.env, extendEnv: false }).stdout;
  }

  /** Runs any program in the project. It never rejects. */
  exec(program, args, { env, ...options } = {}) {
    const child = execa(program, args, {
      cwd: this.dir,
      env: { ...this.env, ...env },
      extendEnv: false,
      reject: false,
      ...("input" in options ? {} : { stdin: "ignore" }),
      ...options,
    });
    this.#children.add(child);
    const forget = () => this.#children.delete(child);
    child.then(forget, forget);
    return child;
  }

  /** Runs the built command. */
  cli(args, options) {
    return this.exec(process.execPath, [this.bin, ...args], options);
  }

  /** Runs a command with --json, and parses what it prints. */
  async json([command, ...args], options) {
    const { stdout, stderr } = await this.cli([command, "--json", ...args], options);
    if (!stdout) throw new Error(`unwedge ${command} printed nothing: ${stderr}`);
    return JSON.parse(stdout);
  }

  /** Starts `serve` on a free port, and resolves once it listens. `exit` resolves when it has ended. */
  async serve(args = [], options) {
    const exit = this.cli(["serve", "--port", "0", ...args], options);
    await until(() => exit.exitCode !== null || this.address?.pid === exit.pid, "the daemon to listen");
    if (exit.exitCode !== null) throw new Error(`serve ended: ${(await exit).stderr}`);
    const crash = () => {
      exit.kill("SIGKILL");
      return exit;
    };
    return { pid: exit.pid, exit, crash };
  }

  get address() {
    const path = join(this.state, "daemon.json");
    return existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : undefined;
  }

  fetch(path, { headers, ...init } = {}) {
    const { url, token } = this.address;
    return fetch(url + path, { ...init, headers: { authorization: `Bearer ${token}`, ...headers } });
  }

  /** A GET, or with a body a POST, that must succeed. */
  async api(path, body) {
    const response = await this.fetch(path, body && { method: "POST", body: JSON.stringify(body) });
    if (!response.ok) throw new Error(`${path}: ${response.status} ${await response.text()}`);
    return response.json();
  }

  /** Queues a task, or a shell script, and returns its id. */
  async add(task, more) {
    const work = typeof task === "string" ? { command: ["sh", "-c", task] } : task;
    return (await this.api("/tasks", { ...work, ...more })).id;
  }

  ended(id) {
    return until(async () => {
      const task = await this.api(`/tasks/${encodeURIComponent(id)}`);
      return task.endedAt && task;
    }, `task ${id} to end`);
  }

  /** Resolves to the task's live worker once `matches` holds of it. */
  worker(taskId, matches = (run) => run.pid) {
    return until(
      async () => (await this.api("/status")).workers.find((run) => run.taskId === taskId && matches(run)),
      `a worker of ${taskId} with ${matches}`,
    );
  }

  async events(query = "") {
    return (await this.api(`/events?limit=10000&${query}`)).events;
  }

  /** Resolves once the snapshot has come. `rows` fills as events do. */
  async subscribe(query = "") {
    const { url, token } = this.address;
    const socket = new WebSocket(`${url}/ws${query}`, { headers: { authorization: `Bearer ${token}` } });
    this.#sockets.add(socket);
    const rows = [];
    const snapshot = await new Promise((resolve, reject) => {
      socket.on("close", () => reject(new Error("the socket closed before its snapshot")));
      socket.on("error", reject).on("message", (data) => {
        const message = JSON.parse(data);
        if (message.type === "snapshot") resolve(message);
        else rows.push(message.event);
      });
    });
    return { socket, snapshot, rows };
  }

  /** The live processes that descend from this sandbox. With `ofRuns`, only those that belong to a run. */
  processes(ofRuns = false) {
    const { stdout } = execaSync("ps", ["axeww", "-o", "pid=", "-o", "command="], { maxBuffer: 2 ** 30 });
    return stdout
      .split("\n")
      .filter((line) => line.includes(`SANDBOX=${this.base}`) && (!ofRuns || line.includes("UNWEDGE_RUN_ID=")))
      .map((line) => Number.parseInt(line, 10));
  }

  /** Ends all that the sandbox started, by pid, and removes it. */
  async dispose() {
    for (const socket of this.#sockets) socket.terminate();
    for (const child of this.#children) child.kill("SIGKILL");
    await until(() => {
      const left = this.processes();
      if (left.length > 0) execaSync("kill", ["-KILL", ...left.map(String)], { reject: false });
      return left.length === 0;
    }, "the sandbox's processes to end");
    rmSync(this.base, { recursive: true, force: true, maxRetries: 3 });
  }

  /** This Node, and the folders of the system. */
  #tools() {
    const dir = join(this.base, "tools");
    mkdirSync(dir);
    symlinkSync(process.execPath, join(dir, "node"));
    // No test reaches the system's own power management.
    for (const name of ["systemd-inhibit", "caffeinate"]) writeFileSync(join(dir, name), INHIBITOR, { mode: 0o755 });
    return `${dir}:/usr/bin:/bin`;
  }
}
