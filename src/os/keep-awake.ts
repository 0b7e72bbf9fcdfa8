// Keeps the machine from sleeping, with the program that its system has for that.

import { once } from "node:events";
import { setTimeout } from "node:timers/promises";
import { execa } from "execa";
import { oneLine } from "../text/text.ts";
import { findProgram } from "./files.ts";
import { checkRoomToSpawn, despiteShortage } from "./shortage.ts";

/** A program that has not failed in this time is taken to hold. */
const REFUSES_WITHIN_MS = 2000;

/** Says that it holds, and lasts until its stdin is closed. That happens when we exit too, even by a crash. */
const UNTIL_RELEASED = ["/bin/sh", "-c", "echo held; read released"];

/** In the order in which they are tried. Over ssh, systemd's stock policy allows only `idle`. */
function inhibitors(): [string, ...string[]][] {
  if (process.platform === "darwin") return [["caffeinate", "-i", ...UNTIL_RELEASED]];
  const options = ["--mode=block", "--who=unwedge", "--why=Agents are at work"];
  return ["sleep:idle", "idle"].map((what) => ["systemd-inhibit", `--what=${what}`, ...options, ...UNTIL_RELEASED]);
}

/** Keeps the machine awake until `signal` aborts. Resolves to null once it does, or to the reason why it cannot. */
export async function keepAwake(signal: AbortSignal): Promise<string | null> {
  let problem: string | null = null;
  for (const [program, ...args] of inhibitors()) {
    if (!findProgram(program, process.env.PATH)) return `${program} is not on PATH`;
    if (signal.aborted) return null;
    problem = await despiteShortage(() => hold(program, args, signal), signal);
    if (problem === null) break;
  }
  return problem;
}

/** Takes the hold and lets go of it at once, to learn whether it can be had. */
export async function whyNotKeptAwake(): Promise<string | null> {
  const trial = new AbortController();
  return keepAwake(trial.signal).finally(() => trial.abort());
}

function hold(program: string, args: string[], signal: AbortSignal): Promise<string | null> {
  checkRoomToSpawn(3);
  // Detached, it has no terminal on which to ask for a password.
  const child = execa(program, args, { cwd: "/", detached: true, cancelSignal: signal, reject: false });
  signal.addEventListener("abort", () => child.stdin.end(), { once: true });
  return Promise.race([
    child.then(({ isCanceled, stderr }) =>
      isCanceled ? null : `${program}: ${oneLine(stderr) || "it ended at once"}`,
    ),
    once(child.stdout, "data").then(() => null),
    setTimeout(REFUSES_WITHIN_MS, null, { ref: false }),
  ]);
}
