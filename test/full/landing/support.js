import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { claude, emit, sandbox, until } from "../../support/index.js";

export const MERGE = ["--land", "merge"];

/** Shell that ends a stand-in agent's turn with this message. */
export const says = (text, more) => emit(claude.text(text), claude.result(text, more));

/** Shell that ends a stand-in agent's run with this error of its provider. */
export const fails = (text, status) => `{ ${emit(claude.failure(text, status))}; exit 1; }`;

/** A repository with a plan of these items, and a daemon. */
export async function project(items, { files, env, serve } = {}) {
  const plan = items.map((item) => `- [ ] ${item}\n`).join("");
  const box = sandbox({ git: true, env, files: { "PLAN.md": plan, README: "hello\n", ...files } });
  box.daemon = await box.serve(serve);
  return box;
}

/**
 * Installs a stand-in for claude, and returns the flags that choose it. In `script`, `$item` is the task's title and `$try`
 * the attempt. Each run is recorded: see `agentRuns` and `sentTo`.
 */
export function agent(box, script, name = "stand-in") {
  box.program(
    name,
    `item=$UNWEDGE_TASK_TITLE try=$UNWEDGE_ATTEMPT
    echo "$item" >>$OUT/runs; { echo "$*"; cat; } >"$OUT/sent.$item.$try"
    ${emit(claude.init())}
    ${script}`,
  );
  return ["--agent", "claude", "--executable", join(box.base, "bin", name)];
}

/** The title of each run of a stand-in agent, sorted. */
export const agentRuns = (box) => box.recorded("runs").sort();

/** The arguments and the prompt that a stand-in agent was given. */
export const sentTo = (box, item, attempt) => readFileSync(join(box.out, `sent.${item}.${attempt}`), "utf8");

export const runPlan = (box, ...flags) => box.cli(["loop", "--plan", "PLAN.md", "--backoff", "0s", ...flags.flat()]);

/** The latest loop's tasks, by title. */
export async function tasksOf(box) {
  return Object.fromEntries((await box.api("/report")).tasks.map((task) => [task.title, task]));
}

export const loopEnded = (box) => until(async () => (await box.api("/report")).loop.stopped);

export const recorded = (box, name) => until(() => existsSync(join(box.out, name)), `$OUT/${name}`);

export const ticked = (box) => [...box.read("PLAN.md").matchAll(/\[x\] (.*)/g)].map(([, item]) => item);

export const filesOn = (box, ref) => box.git("ls-tree", "-r", "--name-only", ref).split("\n");

/** The subjects on a branch's first-parent line, oldest first, without the first commit. */
export const history = (box, ref = "main") =>
  box.git("log", "--first-parent", "--reverse", "--format=%s", ref).split("\n").slice(1);

export const printed = async (box, ...args) => (await box.cli(args)).stdout;
