// A private tmux server: the multiplexer that a daemon finds, or a real terminal to run a command in.

import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { execaSync } from "execa";
import { alive, BIN, until } from "./sandbox.js";

export class Tmux {
  #pids = new Set();

  /** Without a name, it is the sandbox's ordinary server, in which panes open. */
  constructor(box, name) {
    this.box = box;
    this.env = { ...box.env, TMUX_TMPDIR: join(box.base, name ?? "") };
    mkdirSync(this.env.TMUX_TMPDIR, { recursive: true });
  }

  /** What the tmux command prints, which is nothing when there is no server. */
  call(...args) {
    const options = { cwd: this.box.dir, env: this.env, extendEnv: false, reject: false, timeout: 20_000 };
    return execaSync("tmux", ["-u", "-f", "/dev/null", ...args], options).stdout;
  }

  get pid() {
    const pid = Number(this.call("display-message", "-p", "#{pid}"));
    if (pid) this.#pids.add(pid);
    return pid;
  }

  panes() {
    const lines = this.call("list-panes", "-a", "-F", "#{pane_id} #{window_name}").split("\n").filter(Boolean);
    return lines.map((line) => ({ id: line.split(" ")[0], label: line.slice(line.indexOf(" ") + 1) }));
  }

  screen(pane, ...flags) {
    return this.call("capture-pane", "-p", "-t", pane, ...flags);
  }

  /** Runs the built command on a terminal of that size, which stays, with `exit N` on it, once the command has ended. */
  open(args, { columns = 80, rows = 24, env = {} } = {}) {
    const variables = Object.entries({ TMUX_TMPDIR: this.box.base, ...env }).map((pair) => pair.join("="));
    const id = this.call(
      ...["new-session", "-d", "-x", String(columns), "-y", String(rows), "-P", "-F", "#{pane_id}", "--"],
      ...["sh", "-c", 'trap : INT; "$@"; echo "exit $?"; exec cat', "sh", "env", "-u", "TMUX", ...variables],
      ...[process.execPath, BIN, ...args],
    );
    const screen = (...flags) => this.screen(id, ...flags);
    return {
      id,
      screen,
      press: (...keys) => this.call("send-keys", "-t", id, ...keys),
      resize: (x, y) => this.call("resize-window", "-t", id, "-x", String(x), "-y", String(y)),
      /** Resolves to the screen, once it matches. */
      shows: (pattern) =>
        until(() => {
          const text = screen();
          if (typeof pattern === "string" ? text.includes(pattern) : pattern.test(text)) return text;
          throw new Error(`The terminal shows:\n${text}`);
        }, `the terminal to show ${pattern}`),
    };
  }

  /** A server that a daemon started has none of the sandbox's variables, so the sandbox cannot find it. */
  dispose() {
    for (const pid of this.#pids) if (alive(pid)) process.kill(pid, "SIGCONT");
    this.call("kill-server");
  }
}
