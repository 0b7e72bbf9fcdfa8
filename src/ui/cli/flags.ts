import { type Command, InvalidArgumentError, Option } from "commander";
import { messageOf } from "../../contract/refusal.ts";
import { BUDGET_NAMES, BUDGETS } from "../../settings/budgets.ts";
import { orOff, type Parser, parseCount, parseDollars, parseDuration, parsePeriod } from "../../text/units.ts";

/** A flag, and the dotted key of the API and of `unwedge.yaml` that it sets. */
export type Flag = [key: string, option: Option];

export const budgetFlags = () =>
  group(
    "Budgets (durations carry a unit; `off` disables one):",
    BUDGET_NAMES.map((name) => {
      const { flag, about, standard, parse } = BUDGETS[name];
      return checked(`budgets.${name}`, flag, `${about} (${standard})`, parse);
    }),
  );

export const patternFlags = (): Flag[] => [
  checked(
    "progress",
    "--progress <regex>",
    "only lines that match are progress",
    (source) => new RegExp(String(source)),
  ),
  checked("ignore", "--ignore <regex>", "lines that match are never progress", (source) => new RegExp(String(source))),
];

export const watchFlags = () => [
  ...budgetFlags(),
  ...group("Watching:", [
    checked("watchdog.tick", "--tick <time>", "between health rows, and between heartbeats (30s)", parsePeriod),
    choice("watchdog.action", "--action <action>", "what to do with a wedged worker (kill)", ["kill", "warn"]),
    ...patternFlags(),
    choice("spawn.visibility", "--visibility <mode>", "give each run a pane (visible inside tmux or herdr)", [
      "visible",
      "headless",
    ]),
    choice("spawn.pane", "--pane <kind>", "which multiplexer (auto)", ["auto", "tmux", "herdr"]),
    ["spawn.keepFailed", new Option("--keep-failed", "keep a failed run's pane open")],
  ]),
];

export const agentFlags = () =>
  group("Agent:", [
    text("agent", "-a, --agent <name>", "claude, codex, pi, opencode, gemini, or one from unwedge.yaml"),
    text("promptFile", "--prompt-file <file>", "read the prompt from a file, or from stdin for -"),
    text("model", "-m, --model <name>", "the agent's model"),
    choice("permissions", "--permissions <level>", "edit files, run commands too, or anything (edit)", [
      "edit",
      "shell",
      "full",
    ]),
    text("resume", "--resume <session>", "continue a session of the agent"),
    text("executable", "--executable <path>", "the agent's program, in place of the one on PATH"),
    repeated("args", "--agent-arg <arg>", "a further argument for the agent; repeat for more"),
  ]);

export const flowFlags = () =>
  group("Checks, retries and workspace:", [
    text("verify", "--verify <command>", "a shell command that must pass before the work counts"),
    integer("retries", "--retries <n>", "further attempts after a failure (0; 2 for a plan or a source)"),
    checked("backoff", "--backoff <time>", "the wait before the first retry, which then doubles (2s)", parseDuration),
    text("fallback", "--fallback <agent>", "the agent to use while the first is at a usage limit"),
    choice("workspace", "--workspace <kind>", "where to work (a worktree when agents run in parallel)", [
      "inplace",
      "worktree",
    ]),
    choice("land", "--land <how>", "what becomes of a worktree's branch (keep)", ["keep", "merge"]),
  ]);

export const queueFlags = () =>
  group("Queue:", [
    text("id", "--id <id>", "the task's id; the same id twice is one task"),
    integer("priority", "--priority <n>", "higher goes first (0)", Number.MIN_SAFE_INTEGER),
  ]);

export const loopFlags = () =>
  group("Loop:", [
    text("plan", "--plan <file>", "one task for each unchecked item of a Markdown checklist"),
    text("source", "--source <command>", "a command that prints tasks as JSON lines"),
    text("until", "--until <text>", "done when this stands alone on a line of the final message"),
    integer("concurrency", "--concurrency <n>", "tasks at a time (the daemon's)", 1),
    checked("maxIterations", "--max-iterations <n>", "stop after this many (50)", orOff(parseCount)),
    checked("maxTime", "--max-time <time>", "stop, and cancel what runs, after this long (8h)", orOff(parsePeriod)),
    checked("maxCost", "--max-cost <usd>", "stop at this spend (off)", orOff(parseDollars)),
    checked("maxFailures", "--max-failures <n>", "stop after this many failures in a row (3)", orOff(parseCount)),
    checked(
      "maxIdle",
      "--max-idle <n>",
      "stop after this many passes in a row that change nothing (3)",
      orOff(parseCount),
    ),
  ]);

export const serveFlags = () => [
  ...group("Daemon:", [
    integer("port", "--port <n>", "7788 by default; a free one if it is taken, or for 0"),
    integer("concurrency", "--concurrency <n>", "queued tasks at a time (1)", 1),
    text("listen", "--listen <address>", "listen beyond loopback; needs --allow-host"),
    repeated("allowHosts", "--allow-host <name>", "a host name that clients will use; repeat for more"),
  ]),
  ...group("Shared queue:", [
    ["queue", new Option("--queue <url>", "a postgres:// or redis:// URL").env("UNWEDGE_QUEUE")],
    text("queueName", "--queue-name <name>", "which queue in that database (unwedge)"),
    text("hostName", "--host-name <name>", "this host's name there (the machine's)"),
    checked("lease", "--lease <time>", "how long a silent host keeps its tasks (90s)", parsePeriod),
  ]),
];

/** Adds the flags, and returns what reads those that were given back as nested settings. */
export function declare<Settings>(command: Command, flags: Flag[]): () => Settings {
  for (const [, option] of flags) command.addOption(option);
  return () => {
    const settings: Record<string, unknown> = {};
    for (const [key, option] of flags) {
      const value = command.getOptionValue(option.attributeName());
      const [outer = "", inner] = key.split(".");
      if (value !== undefined) settings[outer] = inner ? { ...(settings[outer] as object), [inner]: value } : value;
    }
    return settings as Settings;
  };
}

export function wholeNumber(least = 0): (input: string) => number {
  return (input) => {
    if (/^-?\d+$/.test(input) && Number(input) >= least) return Number(input);
    throw new InvalidArgumentError(`Expected a whole number${least >= 0 ? ` from ${least} up` : ""}.`);
  };
}

function group(heading: string, flags: Flag[]): Flag[] {
  return flags.map(([key, option]) => [key, option.helpGroup(heading)]);
}

function text(key: string, flag: string, about: string): Flag {
  return [key, new Option(flag, about)];
}

function choice(key: string, flag: string, about: string, choices: string[]): Flag {
  return [key, new Option(flag, about).choices(choices)];
}

function integer(key: string, flag: string, about: string, least = 0): Flag {
  return [key, new Option(flag, about).argParser(wholeNumber(least))];
}

function repeated(key: string, flag: string, about: string): Flag {
  return [key, new Option(flag, about).argParser((value, earlier: string[] = []) => [...earlier, value])];
}

/** The value goes on as typed. It is only tried here, so that a mistake is told before any daemon is started. */
function checked(key: string, flag: string, about: string, parse: Parser<unknown>): Flag {
  const option = new Option(flag, about).argParser((value) => {
    try {
      parse(value);
      return value;
    } catch (error) {
      throw new InvalidArgumentError(`${messageOf(error).replace(/^e/, "E")}.`);
    }
  });
  // `--no-progress` is a budget's name, and not the negation of `--progress`.
  option.negate = false;
  return [key, option];
}
