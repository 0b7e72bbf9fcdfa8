import { Argument, Command, InvalidArgumentError, Option } from "commander";
import { Refusal } from "../../contract/refusal.ts";
import { VERSION } from "../../contract/version.ts";
import type { Selector } from "./flags.ts";
import { addHelp } from "./help.ts";
import type { Invocation } from "./invocation.ts";

/** The default export of commands/NAME.ts. It resolves to the exit code, unless that is 0. */
type Handler = (call: Invocation<object>) => Promise<number | undefined>;

const WORK = "[options] (--agent NAME PROMPT | -- COMMAND [ARGS...])";
const ID = ["<id>", "a task's or a run's id, or a unique prefix of one"] as const;
const IDS = ["<id...>", "tasks' ids, or unique prefixes of them"] as const;
const NIGHT = ["--night <n>", "0 is the latest loop, 1 the one before", wholeNumberFrom(0)] as const;
const JSON_FLAG = ["--json", "print JSON, for scripts"] as const;
const TAKES_COMMAND = ["run", "add", "loop"];
const LAYERED: Selector[] = ["queued", "task", "agent"];

/** Runs the command that `argv` names, and returns its exit code. */
export async function program(argv: string[]): Promise<number> {
  const split = argv.includes("--") && TAKES_COMMAND.includes(argv[0] ?? "") ? argv.indexOf("--") : argv.length;
  const ownWords = argv.slice(0, split);
  const userCommand = split < argv.length ? argv.slice(split + 1) : undefined;
  let exitCode = 0;
  const root = new Command("unwedge")
    .description("Runs headless coding agents unattended, kills those that wedge, and tells the truth about them.")
    .usage("[-C DIR] COMMAND [options]")
    .version(VERSION)
    .enablePositionalOptions()
    .exitOverride();

  // Making flags from the settings table loads zod. That is put off, and done only for a command that `argv` names.
  const flagSetups: (() => Promise<void>)[] = [];
  const add = (name: string, about: string, settings?: Selector[]) => {
    const command = root.command(name).description(about);
    let readSettings = () => ({});
    if (settings && ownWords.includes(name)) {
      flagSetups.push(async () => {
        readSettings = (await import("./flags.ts")).declareFlags(command, settings);
      });
    }
    return command.action(async () => {
      if (userCommand?.length === 0) throw new Refusal(400, "Expected a command after --.");
      const call = {
        argument: command.args[0],
        operands: command.args,
        command: userCommand,
        settings: readSettings(),
        options: command.opts(),
      };
      // A command's file is loaded only when that command runs, so that the others start fast.
      const handler: Handler = (await import(`./commands/${name}.ts`)).default;
      exitCode = (await handler(call)) ?? 0;
    });
  };
  /** For a command that takes an id, and can print JSON. */
  const onTask = (name: string, about: string, settings?: Selector[]) =>
    add(name, about, settings)
      .argument(...ID)
      .option(...JSON_FLAG);
  const work = (name: string, about: string, settings: Selector[]) =>
    add(name, about, ["request", ...settings, ...LAYERED])
      .usage(WORK)
      .argument("[prompt]", "the prompt, in quotes; a command gets it on stdin")
      .option(...JSON_FLAG);

  root.commandsGroup("Work:");
  work("run", "Start now, follow the output, and end with the run", ["loop.promptFile"]);
  work("add", "Queue a task, and print its id", ["loop.promptFile", "queueEntry"]);
  work("loop", "Work on a prompt, a plan, a source or the queue until a stop rule holds", ["loop"])
    .option("--output", "also stream all that the tasks print")
    .addOption(new Option("-d, --detach", "return at once, and leave it to the daemon").conflicts("output"));
  add("plan", "Show a plan's tasks, their order, their prompts and a forecast; run nothing", [
    "loop.unit",
    "loop.concurrency",
    "queued.verify",
  ])
    .argument("<file>", "a Markdown checklist or a prd.json")
    .option("--brief", "leave out the prompts")
    .option(...JSON_FLAG);

  root.commandsGroup("Watch:");
  add("status", "What the daemon and its workers are doing now")
    .option(...JSON_FLAG)
    .option("--check", "for monitors: one line, and exit 1 if a person is needed")
    .option("--all", "every host on the shared queue");
  add("ls", "List tasks")
    .option(...JSON_FLAG)
    .option("--search <words>", "only tasks with all these words in their id, title, status or reason")
    .option("-n, --limit <n>", "how many", wholeNumberFrom(1), 20)
    .addOption(
      new Option("--status <status>", "only these").choices(["queued", "running", "succeeded", "failed", "cancelled"]),
    );
  add("projects", "List your projects, and what each one's daemon is doing").option(...JSON_FLAG);
  add("logs", "Print a run's output")
    .argument(...ID)
    .option("-f, --follow", "go on until it ends")
    .option("--raw", "stdout and stderr as they were printed");
  add("events", "Print journal rows as NDJSON")
    .option("-f, --follow", "go on printing new rows")
    .option("--after <seq>", "only rows after this one", wholeNumberFrom(0))
    .option("--id <id>", "only this task's or run's")
    .option("--event <name>", "only this kind")
    .addOption(new Option(...JSON_FLAG).hideHelp());
  add("tui", "Watch and steer in the terminal");
  add("open", "Open the dashboard in the browser")
    .option("--print", "print the sign-in link instead")
    .option("--read-only", "sign in as a reader, who can change nothing");
  add("attach", "Watch one task live, read-only")
    .argument(...ID)
    .addOption(new Option("--in-pane <state-dir>").hideHelp())
    .addOption(new Option("--keep-failed").hideHelp());
  add("report", "Sum up the latest loop, or an earlier one")
    .option(...NIGHT)
    .option(...JSON_FLAG);

  root.commandsGroup("Steer:");
  onTask("kill", "Cancel a task, and end its processes");
  onTask("tell", "Say something to a task's agent; this reopens a task that has ended")
    .argument("<text>", "the message, in quotes; - reads it from stdin")
    .option("--interrupt", "end what the agent is doing, so that it gets the message at once");
  onTask("answer", "Answer a live agent's request for permission, or its question")
    .argument("<answer>", "allow, deny or some text; to a request for permission, text is a denial with that reason")
    .option("--request <id>", "which request, if several are open");
  add("set", "Change a task's budgets or priority, or the loop's limits and concurrency", [
    ...(["queueEntry.priority", "loop.concurrency", "loop.maxIterations", "loop.maxTime", "loop.maxCost"] as const),
    ...(["loop.maxFailures", "loop.maxIdle", "loop.reserve", "agent.budgets"] as const),
  ])
    .argument("[id]", "a queued or running task; without it, the loop")
    .option(...JSON_FLAG);
  onTask("retry", "Queue a task that has ended again", [
    "task.agent",
    "queued.target",
    "agent.model",
    "agent.permissions",
    "agent.budgets",
  ]);
  add("diff", "Show a task's change, or all that a night landed")
    .argument("[id]", ID[1])
    .option("--night <n>", "0 is the latest loop, 1 the one before", wholeNumberFrom(0))
    .option("--stat", "a line for each file")
    .option(...JSON_FLAG);
  add("approve", "Land tasks that wait for approval, or work that was kept")
    .argument(...IDS)
    .option("--commit <id>", "refuse unless this, as `diff` gave it, is still the work")
    .option(...JSON_FLAG);
  onTask("undo", "Revert a landed task, through the check, and untick its item").option(
    "--with-dependants",
    "also revert the tasks that were built on it",
  );
  add("dismiss", "Take failures out of what needs you; their work stays")
    .argument(...IDS)
    .option(...JSON_FLAG);
  add("pause", "Claim no more tasks; those that run go on");
  add("resume", "Undo a pause, and go on with a halted loop");
  add("takeover", "Stop a run, and continue its session by hand").argument(...ID);
  add("clean", "Remove worktrees whose work has landed or is saved").option(...JSON_FLAG);

  root.commandsGroup("Understand:");
  onTask("explain", "A task's story, or why a run ended, and what to try");
  add("replay", "A past run's verdict under other budgets", ["agent.progress", "agent.ignore", "agent.budgets"])
    .argument("<id|file>", "a run, or a recording")
    .option("-a, --agent <name>", "whose output it is; recognised by default")
    .option(...JSON_FLAG);
  add("export", "Print a run as a masked recording, for a bug report").argument(...ID);
  add("tune", "Propose budgets from history").option(...JSON_FLAG);
  add("chart", "Print a machine's statechart")
    .addArgument(new Argument("<machine>").choices(["worker", "iteration", "loop"]))
    .addOption(new Option("--format <format>").choices(["svg", "mermaid", "json", "xstate"]).default("mermaid"));

  root.commandsGroup("Daemon and set-up:");
  add("serve", "Run a daemon that stays until it is stopped", ["daemon", ...LAYERED]).option(
    "-d, --detach",
    "in the background",
  );
  add("stop", "Stop the daemon once its running tasks have ended").option("--now", "cancel them instead");
  add("demo", "Send sample workers through a daemon, and check each verdict")
    .option("--tui", "show it in the TUI")
    .addOption(new Option("--web", "show it in the dashboard").conflicts("tui"));
  add("doctor", "Check the agents, the state folder, tmux and herdr").option(...JSON_FLAG);
  add("init", "Write unwedge.yaml, and rehearse the setup and the check");
  add("skill", "Teach your interactive agent to plan a night, start it and read the report").option(
    "--print",
    "print the skill, and install nothing",
  );
  add("service", "Print a systemd user unit or a launchd plist").addOption(
    new Option("--format <format>", "this system's by default").choices(["systemd", "launchd"]),
  );

  for (const setUp of flagSetups) await setUp();
  for (const command of [root, ...root.commands]) addHelp(command);
  await root.parseAsync(ownWords, { from: "user" });
  return exitCode;
}

function wholeNumberFrom(least: number): (input: string) => number {
  return (input) => {
    if (/^\d+$/.test(input) && Number(input) >= least) return Number(input);
    throw new InvalidArgumentError(`Expected a whole number from ${least} up.`);
  };
}
