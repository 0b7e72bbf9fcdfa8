import type { TaskReason, TaskRequest } from "../../contract/task.ts";

export interface Sample {
  name: string;
  about: string;
  request: TaskRequest;
  /** The reason for which it must end. Null is success. */
  expected: TaskReason | null;
}

const ORPHAN = `const server = require("node:child_process").spawn("sleep", ["600"], { detached: true, stdio: "ignore" });
server.unref();
console.log("started a server in a new session, pid " + server.pid);`;

/** The start of a script that prints what claude would. */
const AGENT = `const print = (line) => console.log(JSON.stringify(line));
const block = (type, block) => print({ type, message: { content: [block] } });
const finish = (result) => {
  block("assistant", { type: "text", text: result });
  print({ type: "result", subtype: "success", is_error: false, result });
};`;

const STUCK_ON_SERVER = `${AGENT}
block("assistant", { type: "tool_use", id: "1", name: "Bash", input: { command: "npm run dev" } });
require("node:child_process").spawnSync(process.execPath, ["-e", "require('node:net').createServer().listen(0, '127.0.0.1')"]);
block("user", { type: "tool_result", tool_use_id: "1", content: "Terminated", is_error: true });
finish("The server never returns, so I went on without it.");`;

const HOLLOW = `${AGENT} finish("Done! All tests pass.");`;

/** The demo's workers. `pace` stretches their time, for a person to follow in a view. */
export function samples(pace: number): Sample[] {
  const seconds = (count: number) => count * pace;
  const limit = `${seconds(2)}s`;
  const budgets = { firstToken: limit, noProgress: limit, grace: "1s" };
  const steps = (count: number) => `for n in $(seq ${seconds(count)}); do echo "step $n"; sleep 0.4; done`;
  const shell = (script: string) => ({ command: ["sh", "-c", script] });
  // `tool` ends the demo where an idle tool goes unnoticed.
  const toolBudgets = { idleTool: limit, tool: `${seconds(20)}s` };
  const node = (script: string) => ({ command: [process.execPath, "-e", script], budgets: toolBudgets });
  const sample = (name: string, about: string, expected: TaskReason | null, work: TaskRequest): Sample => ({
    name,
    about,
    expected,
    request: {
      prompt: `${name}: ${about}`,
      budgets,
      watchdog: { tick: "500ms" },
      spawn: { visibility: "headless" },
      now: true,
      ...work,
    },
  });
  return [
    sample("healthy", "prints as it works", null, shell(steps(8))),
    sample("silent", "hangs before its first token", "first-token", { command: ["sleep", "600"] }),
    sample("stalling", "stalls, and ignores SIGTERM", "no-progress", shell(`trap '' TERM; ${steps(3)}; sleep 600`)),
    sample("orphaning", "exits, and leaves a server behind", null, node(ORPHAN)),
    sample("stuck", "waits for a dev server", null, { ...node(STUCK_ON_SERVER), agent: "claude", rescues: 1 }),
    sample("hollow", 'says "Done!", and changes nothing', "no-change", {
      ...node(HOLLOW),
      agent: "claude",
      land: "merge",
      // Only a queued task must change something.
      now: false,
    }),
  ];
}
