import { agent, runPlan, says } from "../landing/support.js";

export * from "../landing/support.js";

/** Runs the plan with an agent that runs `script` and then says that it is done. */
export function work(box, script, ...flags) {
  return runPlan(box, agent(box, `{ ${script}\n} >&2; ${says("Done.")}`), ...flags);
}

/** Runs a shell script in the user's checkout. */
export async function sh(box, script, options) {
  return (await box.exec("sh", ["-ec", script], { reject: true, ...options })).stdout;
}

/** Shell that waits until a file has landed. */
export const landed = (file) => `until [ -e "$SANDBOX/project/${file}" ]; do sleep 0.05; done`;

/** A project whose setup "installs" the file `deps`, and records where it ran. */
export function withSetup(more = {}, setup = "cp deps installed") {
  const config = { hooks: { setup: `pwd >>$OUT/setups; ${setup}` }, ...more };
  return { ".gitignore": "installed\n", deps: "a\n", "unwedge.yaml": JSON.stringify(config) };
}

/** The kind of workspace in which each setup ran: "agent" or "check". */
export const setups = (box) => box.recorded("setups").map((path) => /(\w+)-\d+$/.exec(path)[1]);
