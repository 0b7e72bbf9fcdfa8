import type { Reason } from "../../contract/run.ts";
import type { TaskRequest } from "../../contract/task.ts";

export interface Sample {
  name: string;
  about: string;
  request: TaskRequest;
  /** The reason for which it must end. Null is success. */
  expected: Reason | null;
}

const ORPHAN = `const server = require("node:child_process").spawn("sleep", ["600"], { detached: true, stdio: "ignore" });
server.unref();
console.log("started a server in a new session, pid " + server.pid);`;

/** The demo's workers. `pace` stretches their time, for a person to follow in a view. */
export function samples(pace: number): Sample[] {
  const seconds = (count: number) => count * pace;
  const budgets = { firstToken: `${seconds(2)}s`, noProgress: `${seconds(2)}s`, grace: "1s" };
  const steps = (count: number) => `for n in $(seq ${seconds(count)}); do echo "step $n"; sleep 0.4; done`;
  const sample = (name: string, about: string, expected: Reason | null, ...command: string[]): Sample => ({
    name,
    about,
    expected,
    request: {
      prompt: `${name}: ${about}`,
      command,
      budgets,
      watchdog: { tick: "500ms" },
      spawn: { visibility: "headless" },
    },
  });
  return [
    sample("healthy", "prints as it works", null, "sh", "-c", steps(8)),
    sample("silent", "hangs before its first token", "first-token", "sleep", "600"),
    sample(
      "stalling",
      "stalls midway, and ignores SIGTERM",
      "no-progress",
      "sh",
      "-c",
      `trap '' TERM; ${steps(3)}; sleep 600`,
    ),
    sample("orphaning", "exits, and leaves a server behind", null, process.execPath, "-e", ORPHAN),
  ];
}
