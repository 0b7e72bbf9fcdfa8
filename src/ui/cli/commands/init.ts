import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { BUILT_IN_AGENTS } from "../../../agents/names.ts";
import { findProgram } from "../../../os/files.ts";
import { findProject } from "../../../os/project.ts";
import { Config } from "../../../settings/config.ts";
import { CONFIG_FILE } from "../../../settings/config-file.ts";
import { SCHEMA_FILE, template } from "../../../settings/template.ts";
import { EXIT } from "../exit.ts";
import { complain, say } from "../terminal.ts";
import { findTestCommand } from "../test-command.ts";

export default async function init(): Promise<number> {
  const { root } = findProject();
  const path = join(root, CONFIG_FILE);
  writeFileSync(
    join(root, SCHEMA_FILE),
    `${JSON.stringify(z.toJSONSchema(Config, { io: "input", target: "draft-7", reused: "ref" }), null, 2)}\n`,
  );
  if (existsSync(path)) {
    complain(`${path} exists already, and is left as it is. ${SCHEMA_FILE} is brought up to date.`);
    return EXIT.failed;
  }
  const commands = findTestCommand(root);
  const agent = BUILT_IN_AGENTS.find((name) => findProgram(name, process.env.PATH));
  const values = {
    agent: { initial: agent },
    verify: { initial: commands?.test },
    "hooks.setup": commands?.install ? { example: commands.install } : {},
  };
  writeFileSync(path, template(values), { flag: "wx" });
  say(`Wrote ${path}, and ${SCHEMA_FILE} for editors.`);
  if (agent) say(`Prompts go to ${agent}, which is on your PATH.`);
  if (commands) say(`Work counts once \`${commands.test}\` passes.`);
  else say("No test command was found. Set `verify`, so that work counts only once it passes.");
  if (commands?.install)
    say(
      `A worktree has no ignored files, so turn on \`hooks.setup\` (${commands.install}) for --land or --concurrency.`,
    );
  return 0;
}
