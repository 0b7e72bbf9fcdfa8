// A stand-in for herdr 0.8's server, written from its source and schema. Panes run their commands, without a terminal.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { createServer } from "node:net";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";

export class Herdr {
  /** Every `{request, reply}`, in order. */
  exchanges = [];
  /** Whether it answers "ok" to reports and drops them, as herdr does while another source owns the pane. */
  ignoresReports = false;
  protocol = 20;
  #workspaces = [];
  #panes = new Map();
  #made = 0;
  #thawed = Promise.resolve();
  #server = createServer({ allowHalfOpen: true }, (socket) => this.#serve(socket));

  /** Listens where herdr would, for the sandbox's user. */
  static async start(box, settings = {}) {
    const herdr = Object.assign(new Herdr(), { box, socket: join(box.env.HOME, ".config/herdr/herdr.sock") }, settings);
    mkdirSync(dirname(herdr.socket), { recursive: true });
    await once(herdr.#server.listen(herdr.socket), "listening");
    return herdr;
  }

  /** The panes that run a command, as against the shell that each workspace starts with. */
  panes() {
    const running = [...this.#panes.values()].filter(({ child }) => child);
    return running.map(({ info, child }) => ({ id: info.pane_id, label: info.label, pid: child.pid }));
  }

  screen(id) {
    return this.#panes.get(id)?.output ?? "";
  }

  /** Answers a request as the socket would, for a test that plays herdr's user. */
  call(method, params = {}) {
    if (!Object.hasOwn(this.#methods, method)) throw refusal("invalid_request", `unknown method ${method}`);
    return this.#methods[method](params);
  }

  /** Like a stopped process: requests wait, and are all carried out once the returned function is called. */
  freeze() {
    let thaw;
    this.#thawed = new Promise((resolve) => {
      thaw = resolve;
    });
    return thaw;
  }

  dispose() {
    this.#server.close();
    for (const { child } of this.#panes.values()) child?.kill("SIGKILL");
  }

  #serve(socket) {
    socket.on("error", () => {});
    const lines = createInterface(socket).on("error", () => {});
    lines.once("line", async (line) => {
      await this.#thawed;
      const request = JSON.parse(line);
      const reply = { id: request.id };
      try {
        reply.result = this.call(request.method, request.params);
      } catch ({ code, message }) {
        reply.error = { code, message };
      }
      this.exchanges.push({ request, reply: structuredClone(reply) });
      socket.end(`${JSON.stringify(reply)}\n`);
    });
  }

  #methods = {
    ping: () => ({ type: "pong", version: "0.8.2", protocol: this.protocol }),
    "workspace.list": () => ({ type: "workspace_list", workspaces: this.#workspaces }),
    "workspace.create": ({ label }) => {
      const number = this.#workspaces.length + 1;
      const root_pane = this.#addPane(`w${number}`).info;
      const { workspace_id, tab_id } = root_pane;
      const common = { workspace_id, number, label, focused: false, pane_count: 1, agent_status: "unknown" };
      const workspace = { ...common, tab_count: 1, active_tab_id: tab_id };
      this.#workspaces.push(workspace);
      return { type: "workspace_created", workspace, tab: { ...common, tab_id }, root_pane };
    },
    "layout.apply": ({ workspace_id, root }) => {
      if (!this.#workspaces.some((workspace) => workspace.workspace_id === workspace_id))
        throw refusal("workspace_not_found", `workspace ${workspace_id} not found`);
      const pane = this.#addPane(workspace_id, root.label);
      const { pane_id, tab_id } = pane.info;
      this.#run(pane, root.command);
      const layout = { workspace_id, tab_id, zoomed: false, focused_pane_id: pane_id, root: { ...root, pane_id } };
      return { type: "layout_apply", layout };
    },
    "pane.list": () => ({ type: "pane_list", panes: [...this.#panes.values()].map(({ info }) => info) }),
    "agent.list": () => {
      const listed = [...this.#panes.values()].filter(({ info }) => info.agent);
      return { type: "agent_list", agents: listed.map(({ info: { label, ...agent } }) => agent) };
    },
    "pane.report_agent": (report) => this.#take(report, { agent: report.agent, agent_status: report.state }),
    "pane.release_agent": (report) => this.#take(report, { agent: undefined, agent_status: "unknown" }),
    "pane.close": ({ pane_id }) => {
      this.#pane(pane_id).child?.kill("SIGHUP");
      this.#panes.delete(pane_id);
      return { type: "ok" };
    },
  };

  #addPane(workspace_id, label) {
    const n = ++this.#made;
    const ids = { pane_id: `${workspace_id}:p${n}`, tab_id: `${workspace_id}:t${n}`, terminal_id: `term_${n}` };
    const info = { ...ids, workspace_id, label, focused: false, agent_status: "unknown", revision: 0 };
    const pane = { info, output: "", seqs: new Map() };
    this.#panes.set(info.pane_id, pane);
    return pane;
  }

  /** A pane has the server's environment and directory, and vanishes when its command exits. */
  #run(pane, [program, ...args]) {
    const { PATH, HOME, SANDBOX } = this.box.env;
    pane.child = spawn(program, args, { cwd: HOME, env: { PATH, HOME, SANDBOX, HERDR_ENV: "1" } });
    for (const stream of [pane.child.stdout, pane.child.stderr]) {
      stream.setEncoding("utf8").on("data", (text) => {
        pane.output += text;
      });
    }
    pane.child.on("exit", () => this.#panes.delete(pane.info.pane_id));
  }

  /** A report whose `seq` does not rise is dropped, and answered like any other. */
  #take({ pane_id, source, seq }, change) {
    const { info, seqs } = this.#pane(pane_id);
    if (!this.ignoresReports && (!seqs.has(source) || seq > seqs.get(source))) {
      if (seq !== undefined) seqs.set(source, seq);
      Object.assign(info, change);
    }
    return { type: "ok" };
  }

  #pane(id) {
    if (!this.#panes.has(id)) throw refusal("pane_not_found", `pane ${id} not found`);
    return this.#panes.get(id);
  }
}

function refusal(code, message) {
  return Object.assign(new Error(message), { code });
}
