import { count, dollars, duration, orOff, period, repeats, size } from "./quantities.ts";

const time = orOff(period);

/** The one list of budgets. Flags, schemas, defaults and `unwedge init` are all made from it. */
export const BUDGETS = {
  firstToken: budget("--first-token <time>", "3m", time, "time to the first model output"),
  noProgress: budget("--no-progress <time>", "10m", time, "time without progress while no tool is open"),
  thinking: budget("--thinking <time>", "20m", time, "time of nothing but reasoning"),
  tool: budget("--tool <time>", "30m", time, "time that an open tool call shows no sign of life"),
  idleTool: budget("--idle-tool <time>", "5m", time, "time that a tool's processes idle before a rescue; never kills"),
  provider: budget("--provider <time>", "10m", time, "time that the agent keeps retrying its provider"),
  blocked: budget("--blocked <time>", "10m", time, "time that the agent waits for a person"),
  repeats: budget("--repeats <count>", "10", orOff(repeats), "identical calls, messages or short cycles in a row"),
  wall: budget("--wall <time>", "2h", time, "total time of a task's attempts"),
  cost: budget("--cost <usd>", "off", orOff(dollars), "spend of a task's attempts"),
  tokens: budget("--tokens <count>", "off", orOff(count), "input and output tokens of a task's attempts"),
  output: budget("--output-limit <size>", "1GB", orOff(size), "bytes printed"),
  memory: budget("--memory <size>", "off", orOff(size), "memory of all of a run's processes together"),
  workflow: budget("--workflow <time>", "30m", time, "time without a workspace change; flags, never kills"),
  linger: budget("--linger <time>", "10s", orOff(duration), "time that a process stays after its final result"),
  grace: budget("--grace <time>", "5s", orOff(duration), "time between SIGTERM and SIGKILL"),
};

/** Agents that print whole messages only are silent for longer while healthy. */
export const FIRST_TOKEN_WITHOUT_DELTAS = "10m";

export type BudgetName = keyof typeof BUDGETS;

/** Milliseconds, bytes, dollars or counts. Null is off. */
export type Budgets = Record<BudgetName, number | null>;

export const BUDGET_NAMES = Object.keys(BUDGETS) as BudgetName[];

function budget<Kind>(flag: string, standard: string, kind: Kind, about: string) {
  return { ...kind, flag, default: standard, about };
}
