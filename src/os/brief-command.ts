import { execa, type Options } from "execa";
import { checkRoomToSpawn } from "./shortage.ts";
import { send } from "./tree.ts";

const TIMEOUT_MS = 10_000;

/** Runs a program that should end at once. If it lasts 10 s, or we exit first, it is killed with its whole group. */
export async function runBriefly(program: string, args: string[], options: Options) {
  checkRoomToSpawn(1);
  const child = execa(program, args, { ...options, detached: true, stderr: "ignore", reject: false });
  const stop = () => child.pid && send(-child.pid, "SIGKILL");
  const timer = setTimeout(stop, TIMEOUT_MS);
  process.once("exit", stop);
  const result = await child;
  clearTimeout(timer);
  process.off("exit", stop);
  return result;
}
