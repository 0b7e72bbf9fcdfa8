import * as z from "zod";
import { BUILT_IN_AGENTS } from "../../agents/names.ts";
import { BUDGETS } from "../budgets.ts";
import { duration, orOff, period } from "../quantities.ts";
import { sandbox } from "../sandbox.ts";
import type { Rows } from "../setting.ts";
import {
  branchName,
  commandLine,
  globs,
  Permissions,
  pattern,
  simpleName,
  TaskId,
  filledWord as text,
  wholeNumber,
  word,
} from "../values.ts";

/** What to run. Only the request for a task or a loop can say this. */
export const request = {
  prompt: { schema: z.string(), about: "what the agent is asked; a command gets it on stdin" },
  command: { schema: commandLine, about: "run as given, with the prompt on stdin" },
  resume: {
    schema: word.regex(/^[^-]/, "expected a session id"),
    flag: "--resume <session>",
    about: "continue a session of the agent",
  },
  executable: { schema: text, flag: "--executable <path>", about: "the agent's program, in place of the one on PATH" },
  args: { schema: z.array(word), flag: "--agent-arg <arg>", about: "further arguments for the agent" },
} satisfies Rows;

/** A task's place in the queue. Only the request for one task can say this. */
export const queueEntry = {
  id: { schema: TaskId, flag: "--id <id>", about: "the task's id; the same id twice is one task" },
  priority: {
    schema: wholeNumber(-1_000_000, 1_000_000),
    flag: "--priority <n>",
    default: 0,
    about: "higher goes first",
  },
  after: {
    schema: z.array(TaskId).max(1000),
    flag: "--after <id>",
    about: "start only once these tasks have succeeded, on a tree that holds their work",
  },
} satisfies Rows;

/** For every task, and also for one agent under `agents.NAME`. `resolveProfile` decides these for each agent. */
export const agent = {
  model: { schema: text, flag: "-m, --model <name>", about: "the agent's model" },
  escalate: { schema: text, flag: "--escalate <model>", about: "a stronger model, for a task's last retry" },
  permissions: {
    schema: Permissions,
    flag: "--permissions <level>",
    default: "edit",
    about: "edit files, run commands too, or anything",
  },
  live: {
    schema: z.boolean(),
    flag: "--live",
    defaultNote: "on for claude and pi, with no --executable, command or --agent-arg",
    about: "keep a two-way channel to the agent",
    negatedAbout: "give it the prompt, and nothing more",
  },
  ask: {
    ...orOff(period),
    flag: "--ask <time>",
    default: "off",
    about: "hold a permission request or a question this long for a person, then deny it",
  },
  rescues: {
    schema: wholeNumber(0, 100),
    flag: "--rescues <n>",
    heading: "Watching",
    defaultNote: "2 in a loop, else 0",
    about: "how often a wedged run is freed before it is killed",
  },
  budgets: {
    rows: BUDGETS,
    heading: "Budgets (durations carry a unit; `off` disables one)",
    about: "durations carry a unit (90s, 1h30m), and `off` disables a budget",
  },
  progress: {
    schema: pattern,
    flag: "--progress <regex>",
    heading: "Watching",
    about: "only lines that match are progress",
  },
  ignore: {
    schema: pattern,
    flag: "--ignore <regex>",
    heading: "Watching",
    about: "lines that match are never progress",
  },
} satisfies Rows;

/** For every task. Each comes from the task, else its loop, the flags of `serve`, or unwedge.yaml. */
export const task = {
  agent: {
    schema: simpleName,
    flag: "-a, --agent <name>",
    heading: "Agent",
    example: BUILT_IN_AGENTS[0],
    about: `${BUILT_IN_AGENTS.join(", ")}, or a name under \`agents\` in unwedge.yaml`,
  },
  sandbox,
  keepAwake: {
    schema: z.boolean(),
    flag: "--keep-awake",
    default: true,
    defaultNote: "on",
    about: "keep the machine from sleeping while there is work",
    negatedAbout: "let the machine sleep",
  },
  backoff: {
    ...duration,
    flag: "--backoff <time>",
    heading: "Checks, retries and workspace",
    default: "2s",
    about: "the wait before the first retry, which then doubles",
  },
  watchdog: {
    rows: {
      tick: {
        ...period,
        flag: "--tick <time>",
        default: "30s",
        about: "time between health rows, and between heartbeats",
      },
      action: {
        schema: z.enum(["kill", "warn"]),
        flag: "--action <action>",
        default: "kill",
        about: "what to do with a wedged worker",
      },
    },
  },
  spawn: {
    rows: {
      visibility: {
        schema: z.enum(["visible", "headless"]),
        flag: "--visibility <mode>",
        defaultNote: "visible inside tmux or herdr",
        example: "visible",
        about: "give each run a pane",
      },
      pane: {
        schema: z.enum(["auto", "tmux", "herdr"]),
        flag: "--pane <kind>",
        default: "auto",
        about: "which multiplexer",
      },
      keepFailed: {
        schema: z.boolean(),
        flag: "--keep-failed",
        default: false,
        about: "keep a failed run's pane open",
      },
    },
  },
} satisfies Rows;

/** For queued tasks and loops, from the same layers. `run` takes only a few of them from the project: see `layersOfRun`. */
export const queued = {
  verify: {
    schema: text,
    flag: "--verify <command>",
    example: "npm test",
    about: "a shell command that must pass before the work counts",
  },
  prove: {
    schema: z.boolean(),
    flag: "--prove",
    default: false,
    about: "the work's new or changed tests must fail on the code before it",
  },
  review: {
    schema: simpleName,
    flag: "--review <agent>",
    example: BUILT_IN_AGENTS[1],
    about: "a second agent reads the change, and passes it or sends it back",
  },
  approve: { schema: z.boolean(), flag: "--approve", default: false, about: "wait for a person before the work lands" },
  allowNoChange: {
    schema: z.boolean(),
    flag: "--allow-no-change",
    default: false,
    about: "accept a task whose agent changed nothing",
  },
  protect: {
    schema: globs,
    flag: "--protect <glob>",
    addsUp: true,
    default: [],
    example: ["test/**"],
    about: "paths that a task may not change",
  },
  retries: {
    schema: wholeNumber(0, 1000),
    flag: "--retries <n>",
    default: 0,
    defaultNote: "0; 2 for a plan or a source",
    example: 2,
    about: "further attempts after a failure",
  },
  fallback: {
    schema: simpleName,
    flag: "--fallback <agent>",
    example: BUILT_IN_AGENTS[1],
    about: "the agent to use while the first is at a usage limit",
  },
  workspace: {
    schema: z.enum(["inplace", "worktree"]),
    flag: "--workspace <kind>",
    defaultNote: "a worktree for a plan, a source or parallel agents",
    example: "worktree",
    about: "where to work",
  },
  land: {
    schema: z.enum(["keep", "merge", "pr"]),
    flag: "--land <how>",
    default: "keep",
    defaultNote: "keep; merge for a plan, a source or --approve",
    example: "merge",
    about: "what becomes of a worktree's branch",
  },
  checksGrace: {
    ...duration,
    flag: "--checks-grace <time>",
    default: "30s",
    about: "how long a pull request's checks have to appear after a push",
  },
  target: {
    schema: branchName,
    flag: "--target <branch>",
    defaultNote: "the one checked out when the work is given",
    example: "main",
    about: "the branch where work lands",
  },
  push: {
    schema: z.boolean(),
    flag: "--push",
    default: false,
    about: "push each landing to the target's upstream",
  },
  checkConcurrency: {
    schema: wholeNumber(1, 10_000),
    flag: "--check-concurrency <n>",
    defaultNote: "--concurrency",
    example: 1,
    about: "checks at a time",
  },
  gitHooks: {
    schema: z.boolean(),
    flag: "--git-hooks",
    default: true,
    about: "unwedge's commits run the repository's git hooks",
    negatedAbout: "unwedge's commits skip the repository's git hooks",
  },
  signoff: {
    schema: z.boolean(),
    flag: "--signoff",
    default: false,
    about: "add a Signed-off-by line to unwedge's commits",
  },
  setupWhen: {
    schema: globs,
    addsUp: true,
    default: [],
    example: ["schema/**"],
    about: "more files whose change makes the setup run again",
  },
  hooks: {
    rows: {
      setup: {
        schema: z.union([text, z.literal(false)], "expected a shell command, or false"),
        defaultNote: "in a workspace, chosen from the lock file",
        example: "npm ci",
        about: "a shell command that makes a workspace ready, or false for none",
      },
      afterSuccess: { schema: text, about: "a shell command to run once a task has succeeded" },
      afterFailure: { schema: text, about: "a shell command to run once a task has failed" },
    },
  },
} satisfies Rows;
