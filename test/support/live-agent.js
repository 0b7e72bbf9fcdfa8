// A stand-in for claude that speaks its live protocol. Each message is a script, with one step on each line:
//
//   run COMMAND   a tool call, in a process group of its own
//   ask COMMAND   the same, once permission has been given
//   question TEXT a question for a person
//   stall         a stream that stops, until it is interrupted
//   freeze        the same, but deaf to interrupts
//   mute          the turn can be interrupted, but the model never speaks again
//   linger        it does not exit when its stdin ends
//
// Any other line is only text. A message that comes during a turn is taken up after the present step.
// Every line that it is sent is appended to $OUT/heard, with its pid and the time.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";

if (process.argv.includes("--version")) {
  console.log("9.0.0 (stand-in)");
  process.exit(0);
}

const print = (line) => process.stdout.write(`${JSON.stringify(line)}\n`);
const says = (block) => print({ type: "assistant", message: { content: [block] } });
const never = () => new Promise(() => {});
const resumed = process.argv.indexOf("--resume");
const session = resumed < 0 ? `session-${process.pid}` : process.argv[resumed + 1];

const queue = [];
const answers = new Map();
const state = { serial: 0, busy: false, ended: false, lingers: false, muted: false, interrupt: () => {} };
const keepAlive = setInterval(() => {}, 60_000);

createInterface({ input: process.stdin })
  .on("line", (text) => {
    // Like claude, it dies of a line that is not whole.
    const line = JSON.parse(text);
    if (process.env.OUT)
      appendFileSync(`${process.env.OUT}/heard`, `${JSON.stringify({ pid: process.pid, at: Date.now(), ...line })}\n`);
    if (line.type === "control_response") return answers.get(line.response.request_id)?.(line.response.response);
    if (line.type === "control_request") return state.interrupt();
    queue.push(line);
    print({ type: "command_lifecycle", command_uuid: line.uuid, state: "queued" });
    if (!state.busy) work();
  })
  .on("close", () => {
    state.ended = true;
    exitIfDone();
  });

function exitIfDone() {
  if (state.ended && !state.busy && !state.lingers) clearInterval(keepAlive);
}

async function work() {
  state.busy = true;
  while (queue.length > 0) await turn();
  state.busy = false;
  exitIfDone();
}

function takeMessages() {
  return queue.splice(0).flatMap(({ uuid, message }) => {
    print({ type: "command_lifecycle", command_uuid: uuid, state: "started" });
    return message.content.split("\n");
  });
}

async function turn() {
  const steps = takeMessages();
  print({ type: "system", subtype: "init", session_id: session, model: "model-1" });
  const stop = new AbortController();
  state.interrupt = () => stop.abort();
  const interrupted = once(stop.signal, "abort");
  for (const step of steps) {
    await Promise.race([take(step, stop.signal), interrupted]);
    if (stop.signal.aborted) {
      const ending = { subtype: "error_during_execution", is_error: true, terminal_reason: "aborted_streaming" };
      return print({ type: "result", ...ending });
    }
    steps.push(...takeMessages());
  }
  says({ type: "text", text: "Done." });
  const usage = { input_tokens: 100, output_tokens: 20 };
  print({ type: "result", subtype: "success", is_error: false, result: "Done.", total_cost_usd: 0.25, usage });
}

async function take(step, signal) {
  const [, verb, rest] = /^(\w*) ?(.*)/.exec(step);
  if (state.muted) return never();
  if (verb === "linger") state.lingers = true;
  if (verb === "freeze") state.interrupt = () => {};
  if (verb === "mute") state.muted = true;
  if (["stall", "freeze", "mute"].includes(verb)) {
    print({ type: "stream_event", event: { type: "content_block_delta", delta: { type: "text_delta", text: "So" } } });
    return never();
  }
  if (!["run", "ask", "question"].includes(verb)) return;

  const id = `call-${++state.serial}`;
  const [name, input] =
    verb === "question" ? ["AskUserQuestion", { questions: [{ question: rest }] }] : ["Bash", { command: rest }];
  says({ type: "tool_use", id, name, input });
  const { behavior, message } = verb === "run" ? { behavior: "allow" } : await request(id, name, input);
  const failed = behavior !== "allow" || (await run(rest, signal)) !== 0;
  if (signal.aborted) return;
  const result = { type: "tool_result", tool_use_id: id, content: message ?? `ended ${id}`, is_error: failed };
  print({ type: "user", message: { content: [result] } });
}

function request(tool_use_id, tool_name, input) {
  const request_id = `request-${state.serial}`;
  print({ type: "control_request", request_id, request: { subtype: "can_use_tool", tool_name, tool_use_id, input } });
  return new Promise((resolve) => answers.set(request_id, resolve));
}

async function run(command, signal) {
  const child = spawn("/bin/sh", ["-c", command], { detached: true, stdio: "ignore" });
  const kill = () => process.kill(-child.pid, "SIGKILL");
  signal.addEventListener("abort", kill);
  const [code] = await once(child, "exit");
  signal.removeEventListener("abort", kill);
  return code;
}
