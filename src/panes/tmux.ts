import { text } from "node:stream/consumers";
import { execa } from "execa";
import pTimeout from "p-timeout";
import { findProgram } from "../os/files.ts";
import { shareCalls } from "../os/share-calls.ts";
import { checkRoomToSpawn } from "../os/shortage.ts";
import type { Env } from "../secrets/environments.ts";
import { oneLine } from "../text/text.ts";
import { CALL_TIMEOUT_MS, labelOf, type Multiplexer } from "./multiplexer.ts";

const SESSION = "unwedge";
const NO_SESSION = /can't find|no server running|error connecting to|no current target|server exited/;

/** A server that we start keeps its environment for good, so it gets only what it needs, and no secret. */
export function tmuxEnv(env: Env): Env {
  const names = ["PATH", "HOME", "USER", "SHELL", "TERM", "LANG", "LC_ALL", "TMUX", "TMUX_TMPDIR", "XDG_CONFIG_HOME"];
  return Object.fromEntries(names.map((name) => [name, env[name]]));
}

/** A window for each run, in the session `unwedge` of the user's own server. */
export function tmux(env: Env): Multiplexer {
  const call = (...args: string[]) => callTmux(env, args);
  const list = shareCalls(() =>
    call("list-panes", "-a", "-F", "#{pane_id} #{pane_start_command}").catch((error: Error) => {
      if (NO_SESSION.test(error.message)) return "";
      throw error;
    }),
  );
  return {
    visibility: "tmux-pane",
    async find(runId) {
      // A window can be renamed, and a pane's id is reused by the next server. Its command cannot change.
      const ours = (await list()).split("\n").filter((line) => line.includes(` attach ${runId} --in-pane `));
      // A window that is in several sessions is listed once for each.
      return [...new Set(ours.map((line) => line.split(" ")[0] ?? ""))];
    },
    async open(runId, viewer) {
      const rest = [
        "-n",
        labelOf(runId),
        "-P",
        "-F",
        "#{pane_id}",
        "--",
        ...viewer.map((word) => word.replace(/;$/, "\\;")),
        // Under the user's `remain-on-exit`, a viewer that has left would pass for a live one.
        ...[";", "set-option", "-w", "-t", `=${SESSION}:=${labelOf(runId)}`, "remain-on-exit", "off"],
      ];
      const inSession = () => call("new-window", "-d", "-t", `=${SESSION}:`, ...rest);
      // Only a clear refusal is tried again: a call that timed out may yet open its window.
      const unlessRefused = (refusal: RegExp, next: () => Promise<string>) => (error: Error) =>
        refusal.test(error.message) ? next() : Promise.reject(error);
      const withSession = () => call("new-session", "-d", "-s", SESSION, ...rest);
      // Runs start and end together, so the session, and the server with it, can come or go between two calls.
      return inSession()
        .catch(unlessRefused(NO_SESSION, withSession))
        .catch(unlessRefused(/duplicate session|server exited/, inSession))
        .catch(unlessRefused(NO_SESSION, withSession));
    },
    async report() {},
    async finish(pane, keep) {
      if (!keep) await call("kill-pane", "-t", pane);
    },
  };
}

async function callTmux(env: Env, args: string[]): Promise<string> {
  if (!findProgram("tmux", env.PATH)) throw new Error("tmux is not installed");
  checkRoomToSpawn(2);
  const client = execa("tmux", ["-u", ...args], {
    env,
    extendEnv: false,
    cwd: "/",
    stdin: "ignore",
    buffer: false,
    reject: false,
  });
  const [stdout, stderr, { failed }] = await pTimeout(Promise.all([text(client.stdout), text(client.stderr), client]), {
    milliseconds: CALL_TIMEOUT_MS,
    // A stopped server keeps the client's pipes open, and a client sent SIGTERM exits 0, so neither can be waited for.
    fallback(): never {
      client.kill("SIGKILL");
      client.stdout.destroy();
      client.stderr.destroy();
      throw new Error(`tmux did not answer within ${CALL_TIMEOUT_MS / 1000}s`);
    },
  });
  if (failed) throw new Error(`tmux: ${oneLine(stderr) || "it failed"}`);
  return stdout.trim();
}
