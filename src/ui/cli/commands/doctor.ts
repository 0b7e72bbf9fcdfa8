import { accessSync, constants, existsSync, statfsSync } from "node:fs";
import { dirname } from "node:path";
import { execa } from "execa";
import { ADAPTERS, programOf } from "../../../agents/registry.ts";
import { findDaemon } from "../../../client/address.ts";
import { messageOf } from "../../../contract/refusal.ts";
import { findProgram } from "../../../os/files.ts";
import { processes } from "../../../os/processes.ts";
import { findProject } from "../../../os/project.ts";
import { herdrSocket, pingHerdr } from "../../../panes/herdr.ts";
import { requireBubblewrap } from "../../../sandbox/bubblewrap.ts";
import type { Config } from "../../../settings/config.ts";
import { ConfigFile } from "../../../settings/config-file.ts";
import { agentNames, resolveProfile } from "../../../settings/resolve.ts";
import { resolveSettings } from "../../../settings/setting.ts";
import { SETTINGS } from "../../../settings/table/index.ts";
import { oneLine } from "../../../text/text.ts";
import { formatSize } from "../../../text/units.ts";
import { EXIT } from "../exit.ts";
import type { Invocation } from "../invocation.ts";
import { print, printJson, table } from "../terminal.ts";

/** The result of one check. Only the state `failed` means that unwedge cannot work. */
interface Finding {
  name: string;
  state: "ok" | "missing" | "note" | "failed";
  detail: string;
}

export default async function doctor({ options }: Invocation): Promise<number> {
  const { root, stateDir } = findProject();
  const config = new ConfigFile(root);
  const configured = await check("config", "failed", async () =>
    Object.keys(await config.refresh()).length > 0 ? "unwedge.yaml is valid" : "the defaults hold",
  );
  const findings = await Promise.all([
    ...agentNames(config.current).map((name) => agent(name, config.current)),
    check("state", "failed", async () => stateFolder(stateDir)),
    configured,
    findDaemon(stateDir).then(
      ({ daemon }): Finding => ({ name: "daemon", state: daemon === "unresponsive" ? "failed" : "ok", detail: daemon }),
    ),
    check("processes", "failed", async () => `${(await processes.all()).length} can be seen`),
    check("git", "missing", () => versionOf("git", "--version")),
    sandbox(config.current),
    check("tmux", "missing", () => versionOf("tmux", "-V")),
    check("herdr", "missing", async () => `${await pingHerdr(herdrSocket(process.env))} answers`),
  ]).then((found) => found.flat());
  if (options.json) printJson({ findings });
  else
    print(
      ...table(
        ["CHECK", "STATE", "DETAIL"],
        findings.map(({ name, state, detail }) => [name, state, detail]),
        false,
      ),
    );
  return findings.some(({ state }) => state === "failed") ? EXIT.failed : 0;
}

async function agent(name: string, config: Config): Promise<Finding[]> {
  const profile = resolveProfile({ agent: name }, { config, serve: {} });
  // A user's own command is only looked for, never run: it might take --version as work to do.
  const found = await check(name, "missing", async () =>
    profile.command ? locate(programOf(profile)) : versionOf(programOf(profile), "--version"),
  );
  const keys = profile.dialect.like ? ADAPTERS[profile.dialect.like].billingKeys.filter((key) => process.env[key]) : [];
  const billing = `${keys.join(" and ")} is set, which can switch billing from a subscription to the API`;
  return keys.length > 0 ? [found, { name, state: "note", detail: billing }] : [found];
}

/** Without bubblewrap, a project that turns the sandbox on can run nothing. */
function sandbox(config: Config): Promise<Finding> {
  const isOn = resolveSettings(SETTINGS.task, [config.loop ?? {}, config]).sandbox;
  return check("sandbox", isOn ? "failed" : "missing", async () =>
    versionOf(await requireBubblewrap(process.env), "--version"),
  );
}

async function versionOf(program: string, flag: string): Promise<string> {
  const path = locate(program);
  const { all, timedOut } = await execa(path, [flag], {
    all: true,
    stdin: "ignore",
    timeout: 15_000,
    killSignal: "SIGKILL",
    reject: false,
  });
  if (timedOut) return `no answer to ${flag} (${path})`;
  return `${oneLine(all.trim().split("\n").at(-1) ?? "", 80) || "no version from"} (${path})`;
}

function locate(program: string): string {
  const path = findProgram(program, process.env.PATH);
  if (!path) throw new Error(`${program} is not on PATH`);
  return path;
}

function stateFolder(stateDir: string): string {
  let nearest = stateDir;
  while (!existsSync(nearest)) nearest = dirname(nearest);
  accessSync(nearest, constants.W_OK);
  const { bavail, bsize } = statfsSync(nearest);
  if (bavail === 0) throw new Error(`the disk that holds ${stateDir} is full`);
  return `${stateDir}, ${formatSize(bavail * bsize)} free`;
}

/** Runs `probe`. Its result or its error becomes the finding's detail. */
function check(name: string, stateOnError: Finding["state"], probe: () => Promise<string>): Promise<Finding> {
  return probe().then(
    (detail) => ({ name, state: "ok", detail }),
    (error) => ({ name, state: stateOnError, detail: messageOf(error) }),
  );
}
