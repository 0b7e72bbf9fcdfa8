// Before a loop that starts later: tries the login, the setup and the check while the user is still there.

import { tmpdir } from "node:os";
import type { Profile } from "../../agents/profile.ts";
import { ADAPTERS, programOf } from "../../agents/registry.ts";
import type { LoopRequest } from "../../contract/loop.ts";
import { Refusal } from "../../contract/refusal.ts";
import { idOf } from "../../git/cat-file.ts";
import { checkoutAround } from "../../git/checkout.ts";
import { pathFrom } from "../../git/paths.ts";
import { runBriefly } from "../../os/brief-command.ts";
import { findProgram } from "../../os/files.ts";
import { findProject } from "../../os/project.ts";
import { timeZoneOf } from "../../os/time-zone.ts";
import { ConfigFile } from "../../settings/config-file.ts";
import { resolveLanding } from "../../settings/landing.ts";
import { resolveLoop } from "../../settings/loop.ts";
import { resolveProfile } from "../../settings/resolve.ts";
import { resolveSettings } from "../../settings/setting.ts";
import { SETTINGS } from "../../settings/table/index.ts";
import { setupAt } from "../../workspace/setup.ts";
import { rehearse } from "./rehearsal.ts";
import { say } from "./terminal.ts";

/** Throws if the night could do nothing. No prompt is sent. */
export async function rehearseNight(given: LoopRequest): Promise<void> {
  const { root, stateDir } = findProject();
  const config = await new ConfigFile(root).refresh();
  const cwd = process.cwd();
  const now = { epoch: Date.now(), zone: timeZoneOf(process.env) };
  const { request, startAt } = resolveLoop({ ...given, cwd }, config, {}, root, now);
  if (!startAt) return;
  if (request.command ?? request.agent ?? config.agent)
    await checkLogin(resolveProfile(request, { config, serve: {} }));

  const { verify, hooks, setupWhen } = resolveSettings(SETTINGS.queued, [request, config]);
  const { target } = resolveLanding([request, config]);
  const repo = await checkoutAround(cwd);
  const commit = repo && (await idOf(repo, target ? `refs/heads/${target}` : "HEAD"));
  if (!repo || !commit) return say("The check was not rehearsed, since that needs a git repository with a commit.");
  const folder = pathFrom(repo.root, cwd) ?? "";
  const setup = await setupAt(repo, commit, { setup: hooks.setup, setupWhen, folder });
  const outcome = await rehearse(stateDir, repo, { commit, folder, setup, verify });
  if (outcome === "broken") throw new Refusal(400, "The loop was not started, since no work could pass.");
  if (outcome === "red") say("The loop starts all the same, since its work may mend the check.", "yellow");
}

async function checkLogin(profile: Profile): Promise<void> {
  const name = programOf(profile);
  const program = findProgram(name, process.env.PATH);
  if (!program) throw new Refusal(400, `${name}: command not found. Install it, or put it on PATH.`);
  // A user's own command is only looked for: it might take any argument as work to do.
  if (profile.command) return;
  const { like } = profile.dialect;
  const login = like && like !== "acp" && ADAPTERS[like].login;
  if (!login) return say(`${name} cannot say whether it is signed in. To be sure, try one \`unwedge run\`.`, "yellow");
  const { stdout, failed } = await runBriefly(program, login.args, { cwd: tmpdir(), stdin: "ignore" });
  if (login.signedOut?.test(String(stdout)))
    throw new Refusal(400, `${name} is not signed in. Run \`${login.command}\`.`);
  if (!failed) return say(`${name} is signed in.`, "green");
  say(`${name} does not say that it is signed in. Unless it has a key of its own, run \`${login.command}\`.`, "yellow");
}
