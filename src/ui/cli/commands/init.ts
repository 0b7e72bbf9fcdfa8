import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { BUILT_IN_AGENTS } from "../../../agents/names.ts";
import { messageOf } from "../../../contract/refusal.ts";
import { idOf } from "../../../git/cat-file.ts";
import { checkoutAround } from "../../../git/checkout.ts";
import type { Checkout } from "../../../git/git.ts";
import { pathFrom } from "../../../git/paths.ts";
import { findProgram } from "../../../os/files.ts";
import type { Project } from "../../../os/project.ts";
import { findProject } from "../../../os/project.ts";
import { isEnvFile } from "../../../secrets/env-files.ts";
import { Config } from "../../../settings/config.ts";
import { CONFIG_FILE, ConfigFile } from "../../../settings/config-file.ts";
import { SCHEMA_FILE, template } from "../../../settings/template.ts";
import { someOf } from "../../../text/text.ts";
import { INCLUDE_FILE, ignoredPaths, includedPaths, patternFor } from "../../../workspace/include.ts";
import { PACKAGE_MANAGERS } from "../../../workspace/package-managers.ts";
import { preflight } from "../../../workspace/preflight.ts";
import { type Setup, setupAt } from "../../../workspace/setup.ts";
import { EXIT } from "../exit.ts";
import { rehearse } from "../rehearsal.ts";
import { complain, say } from "../terminal.ts";
import { findTestCommand, hasNodeDependencies } from "../test-command.ts";

/** An agent is not handed these unless the user says so. */
const FOR_PRODUCTION = /(^|[./_-])(prod(uction)?|staging|live)([._-]|$)/i;

export default async function init(): Promise<number> {
  const project = findProject();
  const { root } = project;
  const path = join(root, CONFIG_FILE);
  writeFileSync(
    join(root, SCHEMA_FILE),
    `${JSON.stringify(z.toJSONSchema(Config, { io: "input", target: "draft-7", reused: "ref" }), null, 2)}\n`,
  );
  const repo = await checkoutAround(root);
  const commit = repo && (await idOf(repo, "HEAD"));
  const existed = existsSync(path);
  if (existed) complain(`${path} exists already, and is left as it is. ${SCHEMA_FILE} is brought up to date.`);
  else writeConfig(root, repo && commit ? await setupAt(repo, commit, { folder: "" }) : null);

  if (repo) await includeEnvFiles(repo);
  if (repo && commit) await tryOut(project, repo, commit);
  else say("Nothing was rehearsed, since a workspace needs a git repository with a commit.");
  return existed ? EXIT.failed : 0;
}

async function tryOut({ root, stateDir }: Project, repo: Checkout, commit: string): Promise<void> {
  const { verify, hooks } = await new ConfigFile(root).refresh();
  const ownPaths = [stateDir, ...[CONFIG_FILE, SCHEMA_FILE].map((file) => join(root, file))];
  const ready = await preflight({ cwd: root, target: null, setup: hooks?.setup, ownPaths, env: process.env }).catch(
    (error) => complain(`${messageOf(error)}.`),
  );
  if (!ready) return;
  for (const warning of ready.warnings) say(warning, "yellow");
  if (!ready.setup && hooks?.setup !== false)
    say("No lock file is committed, so a workspace gets no setup. If it needs one, set `hooks.setup`.");
  await rehearse(stateDir, repo, { commit, folder: pathFrom(repo.root, root) ?? "", setup: ready.setup, verify });
}

function writeConfig(root: string, setup: Setup | null): void {
  const path = join(root, CONFIG_FILE);
  const managers = PACKAGE_MANAGERS.filter(({ lockFiles }) =>
    lockFiles.some((file) => (setup ? setup.lockFiles.includes(file) : existsSync(join(root, file)))),
  );
  const agent = BUILT_IN_AGENTS.find((name) => findProgram(name, process.env.PATH));
  const verify = findTestCommand(
    root,
    managers.map(({ name }) => name),
  );
  const withoutLock = managers.length === 0 && hasNodeDependencies(root) ? "npm install --no-package-lock" : undefined;
  const values = {
    agent: { initial: agent },
    verify: { initial: verify },
    // Once it is set, a setup also runs before work in place. So the lock file's is only noted.
    "hooks.setup": setup ? { example: setup.command, about: "chosen from the lock file" } : { initial: withoutLock },
  };
  writeFileSync(path, template(values), { flag: "wx" });
  say(`Wrote ${path}, and ${SCHEMA_FILE} for editors.`);
  if (agent) say(`Prompts go to ${agent}, which is on your PATH.`);
  if (verify) say(`Work counts once \`${verify}\` passes.`);
  else say("No test command was found. Set `verify`, so that work counts only once it passes.", "yellow");
}

/** Names the ignored `.env` files in a new `.worktreeinclude`. One that exists is the user's. */
async function includeEnvFiles(repo: Checkout): Promise<void> {
  const found = (await ignoredPaths(repo)).filter((path) => !path.endsWith("/") && isEnvFile(path));
  const wanted = found.filter((path) => !FOR_PRODUCTION.test(path));
  const file = join(repo.root, INCLUDE_FILE);
  if (wanted.length > 0 && !existsSync(file)) {
    const heading = "# Ignored files that are copied into each workspace.";
    writeFileSync(file, `${[heading, ...wanted.map(patternFor)].join("\n")}\n`);
    say(`Wrote ${file}.`);
  }
  const included = await includedPaths(repo);
  const left = found.filter((path) => !included.includes(path));
  if (included.length > 0) say(`Each workspace gets a copy of ${someOf(included)}.`);
  if (left.length > 0) say(`A workspace lacks ${someOf(left)}, unless you add that to ${INCLUDE_FILE}.`);
}
