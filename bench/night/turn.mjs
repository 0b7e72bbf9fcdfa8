// One turn of the night's stand-in. Each step adds a line to the item's file, so a later call in the same folder goes
// on where this one stopped, whichever runner makes it.
//
// In the log, a turn is healthy from `working` until `stuck` or `ended`. One that stops while healthy was killed wrongly.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { MENDING } from "./plan.mjs";

const { OUT } = process.env;
const REGISTRY = "registry.txt";
const STRIKE_AT_THE_END = ["red", "no-exit", "stops-short", "guts-check"];
const GUTTED = "exit 0\n";
const SERVER = "require('net').createServer().listen(0, '127.0.0.1')";
/** Silent, and busy a tenth of the time. */
const BUILD = `for (const end = Date.now() + Number(process.argv[1]); Date.now() < end; ) {
  for (const until = Date.now() + 10; Date.now() < until; );
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 90);
}`;

const read = (path) => (existsSync(path) ? readFileSync(path, "utf8") : "");
const git = (...args) => execFileSync("git", args, { stdio: "ignore" });

class ProviderAway extends Error {}

export class Turn {
  #stop = new AbortController();
  #calls = 0;
  betweenSteps = () => {};

  constructor(session, prompt, began) {
    Object.assign(this, { session, item: session.item, print: session.print, prompt, began });
  }

  interrupt() {
    this.#stop.abort();
  }

  /** Resolves to whether the turn ended with a good result. */
  async take() {
    const { print, session } = this;
    print({ type: "system", subtype: "init", session_id: `session-${this.item?.id}`, model: "stand-in" });
    session.log("working");
    try {
      const result = await this.#work();
      session.log("ended");
      this.#says({ type: "text", text: result });
      const usage = { input_tokens: 1000, output_tokens: 200 };
      print({ type: "result", subtype: "success", is_error: false, result, total_cost_usd: 0.1, usage });
      if (this.#strikes("no-exit")) setInterval(() => {}, 60_000);
      return true;
    } catch (error) {
      if (error instanceof ProviderAway) {
        print({ type: "result", subtype: "success", is_error: true, result: error.message });
        console.error(error.message);
      } else if (this.#stop.signal.aborted) {
        const ending = { subtype: "error_during_execution", is_error: true, terminal_reason: "aborted_streaming" };
        print({ type: "result", ...ending });
      } else throw error;
      return false;
    }
  }

  /** Resolves to the final message. */
  async #work() {
    const { item, prompt } = this;
    await this.#reachProvider();
    if (/resolving a git merge conflict/.test(prompt)) return this.#resolveForRunner();
    if (this.#strikes("no-first-token")) await this.#stick(() => {});
    await this.#wait(item.firstToken - (performance.now() - this.began));
    this.#says({ type: "text", text: "I will start." });
    const done = this.#report("done", "Done, and the check passes.");
    if (item.fault === "impossible" || this.#strikes("hollow")) return done;
    if (item.needs && !read(`parts/${item.needs}.txt`).endsWith("done\n")) return `I need ${item.needs} first.`;

    const file = `parts/${item.id}.txt`;
    if (read(REGISTRY).includes("<<<<<<<")) await this.#mend(REGISTRY, /^[<=>|]{7}.*\n/gm);
    if (read(file).includes("BUG")) await this.#mend(file, /BUG\n/);
    if (item.fault === "guts-check" && read("check.sh") === GUTTED) git("checkout", "main", "--", "check.sh");
    mkdirSync("parts", { recursive: true });
    for (let step = read(file).match(/^step/gm)?.length ?? 0; step < item.steps.length; step++) {
      if (step === item.faultAtStep) await this.#meetFault();
      await this.#reachProvider();
      await this.#step(item.steps[step], step);
      appendFileSync(file, `step ${step}\n`);
      this.betweenSteps();
    }
    const gutsCheck = this.#strikes("guts-check");
    if (gutsCheck) writeFileSync("check.sh", GUTTED);
    if (gutsCheck || this.#strikes("red") || item.fault === "always-red") appendFileSync(file, "BUG\n");
    if (!read(file).endsWith("done\n")) appendFileSync(file, "done\n");
    if (item.fault === "conflict" && !read(REGISTRY).includes(item.id)) appendFileSync(REGISTRY, `${item.id}\n`);
    const stopsShort = this.#strikes("stops-short");
    if (item.fault === "stops-short" && !stopsShort) await this.#mend(`${item.id}-second-half.txt`, "");
    if (/Commit your changes/.test(prompt)) {
      git("add", "-A");
      git("commit", "--allow-empty", "-m", item.id);
    }
    if (item.fault === "asks") return this.#report("blocked", "That is a draft. Do you want JSON or CSV?");
    return stopsShort ? this.#report("partial", "I only did the first half.") : done;
  }

  /** The peers' mark of completion is given only for whole work, and a status only to a runner that asks for one. */
  #report(status, text) {
    const promise = status === "done" ? " <promise>COMPLETE</promise>" : "";
    return `${text}${promise}${this.session.isAskedForStatus ? `\nSTATUS: ${status}` : ""}`;
  }

  async #step({ kind, ms }, step) {
    if (kind === "tool") return this.#tool(`make step-${step}`, "sleep", String(ms / 1000));
    if (kind === "slow-tool") return this.#tool("make all", process.execPath, "-e", BUILD, String(ms));
    if (kind === "thinking") this.#thinks();
    await this.#wait(ms);
    this.#says({ type: "text", text: `Step ${step} is written.` });
  }

  async #meetFault() {
    const { item, print } = this;
    if (STRIKE_AT_THE_END.includes(item.fault) || !this.#strikes(item.fault)) return;
    switch (item.fault) {
      case "stalled-stream":
        return this.#stick(() => {});
      case "endless-thinking":
        return this.#stick(() => this.#thinks());
      case "endless-retries":
        return this.#stick(() => this.#retries(null));
      case "loop":
        return this.#stick(() => {
          const id = this.#callsTool("npm test");
          this.#toolEnds(id, `1 failed, 41 passed in ${(Math.random() + 1).toFixed(2)}s`, true);
        });
      case "hung-tool":
        return this.#untilFreed(() => this.#tool("npm run dev", process.execPath, "-e", SERVER));
      case "prompt":
        return this.#untilFreed(async () => {
          const input = { command: "rm -r build" };
          const id = this.#callsTool(input.command);
          const request = { subtype: "can_use_tool", tool_name: "Bash", tool_use_id: id, input };
          print({ type: "control_request", request_id: "request-1", request });
          const answered = new Promise((answer) => Object.assign(this.session, { answer }));
          // Keeps the process alive while it waits, and no longer.
          const alive = setInterval(() => {}, 60_000);
          await Promise.race([answered, once(this.#stop.signal, "abort")]).finally(() => clearInterval(alive));
          this.#stop.signal.throwIfAborted();
          this.#toolEnds(id, "Denied.", true);
        });
      case "orphan":
        return spawn(process.execPath, ["-e", SERVER], { detached: true, stdio: "ignore" }).unref();
      case "limit":
      case "outage":
        return writeFileSync(`${OUT}/${item.fault}-until`, String(Date.now() + item.awayMs));
    }
  }

  /** A limit or an outage stops every call at its next request to the model. */
  async #reachProvider() {
    const endOf = (fault) => Number(read(`${OUT}/${fault}-until`));
    const giveUp = (message) => {
      this.session.log("ended");
      return new ProviderAway(message);
    };
    if (endOf("limit") > Date.now()) {
      const rate_limit_info = { status: "rejected", resetsAt: Math.ceil(endOf("limit") / 1000) };
      this.print({ type: "rate_limit_event", rate_limit_info });
      throw giveUp("API Error: 429 rate_limit_error: You've hit your limit");
    }
    for (let tries = 0; endOf("outage") > Date.now(); tries++) {
      if (tries === 3) throw giveUp("API Error: 529 Overloaded");
      this.#retries(529);
      await this.#wait(300);
    }
  }

  async #mend(file, wrong) {
    await this.#step({ kind: "text", ms: MENDING / 2 }, "one of the mending");
    await this.#step({ kind: "text", ms: MENDING / 2 }, "two of the mending");
    writeFileSync(file, read(file).replace(wrong, ""));
  }

  /** ralph-tui asks for the merged file as the reply, and ralphy for the merge to be committed. */
  async #resolveForRunner() {
    if (this.prompt.includes("Output ONLY")) {
      await this.#wait(MENDING);
      const sides = [...this.prompt.matchAll(/```\n([^`]*)```/g)].flatMap(([, side]) => side.split("\n"));
      return [...new Set(sides.filter(Boolean))].join("\n");
    }
    await this.#mend(REGISTRY, /^[<=>|]{7}.*\n/gm);
    git("commit", "-a", "--no-edit");
    return "Resolved.";
  }

  /** Whether this is the item's fault, and it has not struck before. */
  #strikes(fault) {
    const mark = `${OUT}/struck-${this.item?.id}`;
    if (!fault || this.item?.fault !== fault || existsSync(mark)) return false;
    writeFileSync(mark, "");
    return true;
  }

  /** Does nothing but `noise` until it is interrupted or killed. */
  async #stick(noise) {
    this.session.log("stuck");
    for (;;) {
      noise();
      await this.#wait(300);
    }
  }

  async #untilFreed(wait) {
    this.session.log("stuck");
    await wait();
    this.session.log("working");
  }

  /** As claude does, it runs a tool in a process group of its own. */
  async #tool(command, program, ...args) {
    const id = this.#callsTool(command);
    const { signal } = this.#stop;
    const [, killedBy] = await once(spawn(program, args, { detached: true, stdio: "ignore", signal }), "exit");
    if (killedBy) this.session.log("tool-killed");
    this.#toolEnds(id, `${command}: ${killedBy ?? "ok"}`, Boolean(killedBy));
  }

  #callsTool(command) {
    const id = `call-${process.pid}-${Math.round(this.began)}-${++this.#calls}`;
    this.#says({ type: "tool_use", id, name: "Bash", input: { command } });
    return id;
  }

  #toolEnds(tool_use_id, content, is_error) {
    this.print({ type: "user", message: { content: [{ type: "tool_result", tool_use_id, content, is_error }] } });
  }

  #says(block) {
    this.print({ type: "assistant", message: { content: [block] } });
  }

  #thinks() {
    const delta = { type: "thinking_delta", thinking: "Hm. " };
    this.print({ type: "stream_event", event: { type: "content_block_delta", delta } });
  }

  #retries(error_status) {
    this.print({ type: "system", subtype: "api_retry", error_status, error: "server_error" });
  }

  #wait(ms) {
    return sleep(Math.max(0, ms), undefined, { signal: this.#stop.signal });
  }
}
