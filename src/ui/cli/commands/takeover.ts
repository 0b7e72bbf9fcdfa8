import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Writable } from "node:stream";
import { Refusal } from "../../../contract/refusal.ts";
import { findProgram } from "../../../os/files.ts";
import { shellLine } from "../../../text/text.ts";
import { EXIT } from "../exit.ts";
import { connect, type Invocation } from "../invocation.ts";
import { say } from "../terminal.ts";

/**
 * The daemon holds the task for as long as one process lives. That process is a shell which waits for its orders, and
 * then becomes the agent, so the hold lasts exactly as long as the agent does, whatever becomes of this command.
 */
export default async function takeover({ argument = "" }: Invocation): Promise<number> {
  const client = connect();
  const { taskId } = await client.lookUp(argument);
  const session = spawn("/bin/sh", ["-c", 'eval "$(cat <&3)"'], { stdio: ["inherit", "inherit", "inherit", "pipe"] });
  await once(session, "spawn");
  const ended = once(session, "exit");
  const { cwd, command } = await client.takeOver(taskId, { pid: Number(session.pid) });
  const [program = ""] = command;
  if (!findProgram(program, process.env.PATH, cwd))
    throw new Refusal(404, `The managed run has stopped, but ${program} is not on PATH.`);

  say(`The managed run has stopped. In ${cwd}: ${shellLine(command)}`);
  // The terminal sends Ctrl-C to the agent by itself.
  process.on("SIGINT", () => {});
  for (const signal of ["SIGTERM", "SIGHUP"] as const) process.on(signal, () => session.kill(signal));
  (session.stdio[3] as Writable).end(`${shellLine(["cd", cwd])} && ${shellLine(["exec", ...command])} 3<&-`);
  const [exitCode] = await ended;
  say(`To hand the task back: unwedge retry ${shellLine([taskId])}`);
  return exitCode ?? EXIT.failed;
}
