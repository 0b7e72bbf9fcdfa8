// `--help` shows what a night needs, with examples. `--help-all` shows everything.

import { type Command, Help } from "commander";

interface ShortHelp {
  /** The subcommands, or the long flags without their dashes, that it lists. */
  shows: string;
  examples: string[];
}

const SHORT: Record<string, ShortHelp> = {
  unwedge: {
    shows: "init plan loop run add status ls logs open report diff approve tell retry undo kill stop demo version",
    examples: [
      "unwedge init",
      "unwedge loop --agent claude --plan PLAN.md --max-cost 20",
      "unwedge report",
      "unwedge run --no-progress 2m -- npm test",
    ],
  },
  loop: {
    shows: `agent model permissions plan prompt-file verify review approve land push concurrency
      start-at stop-at reserve max-cost detach`,
    examples: [
      'unwedge loop --agent claude --plan PLAN.md --verify "npm test" --concurrency 4',
      "unwedge loop --agent claude --plan PLAN.md --start-at 23:00 --stop-at 7am --reserve 20%",
      'unwedge loop --agent codex --max-cost 10 "Fix one lint warning"',
    ],
  },
  run: {
    shows: "agent model permissions prompt-file resume first-token no-progress tool wall cost verify retries json",
    examples: [
      'unwedge run --agent claude "Fix the failing test"',
      "unwedge run --no-progress 2m --wall 1h -- npm test",
    ],
  },
  add: {
    shows: "agent model permissions prompt-file id priority after verify review approve land retries wall json",
    examples: [
      'unwedge add --agent claude --id api --verify "npm test" --land merge "Add the users route"',
      'unwedge add --agent claude --after api --approve "Document the users route"',
    ],
  },
  serve: {
    shows: "detach port listen allow-host allow-origin concurrency queue agent verify",
    examples: ["unwedge serve --detach --concurrency 4"],
  },
};

/** Gives `command` its `--help-all`, and shortens its `--help` if that is long. */
export function addHelp(command: Command): void {
  const short = SHORT[command.name()];
  const shown = [...(short?.shows.split(/\s+/) ?? []), "help", "help-all"];
  const full = new Help();
  const isShown = (item: { name(): string }) => !short || command.opts().helpAll || shown.includes(item.name());
  command.addOption(command.createOption("--help-all", "show every flag and command").hideHelp(!short));
  command.on("option:help-all", () => command.help());
  command.configureHelp({
    visibleOptions: () => full.visibleOptions(command).filter(isShown),
    visibleCommands: () => full.visibleCommands(command).filter(isShown),
  });
  if (short) command.addHelpText("after", `\nExamples:\n${short.examples.map((line) => `  ${line}`).join("\n")}`);
}
